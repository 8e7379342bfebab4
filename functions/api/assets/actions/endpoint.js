// Pausing, resuming and deleting an endpoint.

import { write } from "../api/client.js";
import { go, href } from "../shell/address.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { endpointName } from "../webhooks/status.js";
import { askReplay } from "./replay.js";

/** @param {Endpoint} endpoint */
export function askPause({ id }) {
  ask("Pause this endpoint?", {
    body: h(
      "p",
      "",
      "Nothing but a test will be sent to it. Events and retries that come due meanwhile are marked failed, and a replay brings them back.",
    ),
    submit: "Pause",
    action: async () => {
      await write("PATCH", `webhooks/${id}`, { status: "paused" });
      toast("Endpoint paused");
    },
  });
}

/**
 * Resumes, then offers the replay of all that the endpoint missed.
 * @param {Endpoint} endpoint
 * @param {string} label
 * @param {import("../ui/buttons.js").Look} look
 */
export function resumeButton({ id, missed_since }, label, look) {
  const resume = async () => {
    await write("PATCH", `webhooks/${id}`, { status: "active" });
    askReplay(id, { since: missed_since, title: "Resumed. Replay what it missed?" });
  };
  return button(label, resume, look);
}

/** @param {Endpoint} endpoint */
export function askDelete(endpoint) {
  ask("Delete this endpoint?", {
    body: h(
      "p",
      "",
      h("strong", "", endpointName(endpoint)),
      " will get no more events or retries, and its deliveries and attempts will be erased. This cannot be undone.",
    ),
    submit: "Delete endpoint",
    danger: true,
    action: async () => {
      await write("DELETE", `webhooks/${endpoint.id}`);
      toast("Endpoint deleted");
      go(href("/endpoints"));
    },
  });
}
