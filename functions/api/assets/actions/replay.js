import { write } from "../api/client.js";
import { go, href } from "../shell/address.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { checkbox, field, input } from "../ui/form.js";

const DAY_MS = 86_400_000;

/**
 * @param {string} endpointId
 * @param {{since?: string | null, until?: string, title?: string}} [suggested]
 */
export function askReplay(endpointId, { since, until, title = "Replay a window" } = {}) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const from = timeInput("since", since ?? new Date(Date.now() - DAY_MS).toISOString());
  const to = timeInput("until", until);
  ask(title, {
    body: [
      h(
        "p",
        "",
        "Each event that failed in this window gets one more attempt, under its original id. Whatever has been delivered is skipped.",
      ),
      h(
        "div",
        "field-row",
        field("From", from.element, `In the time zone ${zone}.`),
        field("Until", to.element, "Empty means now."),
      ),
      checkbox("include_unattempted", "Include events missed while it was paused", true),
    ],
    submit: "Start replay",
    action: async ({ include_unattempted }) => {
      await write("POST", `webhooks/${endpointId}/replay`, {
        since: from.time(),
        until: to.time(),
        include_unattempted: Boolean(include_unattempted),
      });
      go(href(`/endpoints/${endpointId}`, { tab: "replays" }));
    },
  });
}

/**
 * A field for a local time. Left as suggested, it gives back the exact instant: the field drops
 * milliseconds, and cannot tell apart the hour that repeats when summer time ends.
 * @param {string} name
 * @param {string} [suggested]
 */
function timeInput(name, suggested) {
  const element = input(name, suggested && localTime(new Date(suggested)), {
    type: "datetime-local",
    step: 1,
  });
  const untouched = element.value;
  const time = () => {
    if (element.value === untouched) return suggested;
    return element.value ? new Date(element.value).toISOString() : undefined;
  };
  return { element, time };
}

/** @param {Date} date */
const localTime = (date) =>
  new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
