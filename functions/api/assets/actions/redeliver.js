// Sending deliveries again: one, or the dead letters of a window.

import { inquire, write } from "../api/client.js";
import { mayWrite, session } from "../api/session.js";
import { askCounted } from "../forms/counted.js";
import { checkField } from "../forms/inputs.js";
import { hoursAgo, windowFields } from "../forms/time.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { deliveries, number, shifted } from "../ui/format.js";
import { badge } from "../ui/layout.js";

const BULK = "dead-letters/redeliver";
const DAY_MS = 86_400_000;

/**
 * @param {Delivery} delivery
 * @param {string} [kind]
 */
export function redeliverButton(delivery, kind) {
  const { webhook_id, event_id, status, payload_erased, failure_reason } = delivery;
  if (delivery.redelivery_queued) return badge("info", "Queued again");
  const erased = payload_erased || failure_reason === "payload_erased";
  if (!mayWrite() || status === "pending" || erased) return null;
  /** @param {boolean} force */
  const redeliver = async (force) => {
    await write("POST", `webhooks/${webhook_id}/deliveries/${event_id}/redeliver`, { force });
    toast("Redelivery queued");
  };
  if (status !== "delivered") {
    return button("Redeliver", () => redeliver(false), { icon: "replay", kind });
  }
  const confirm = () =>
    ask("Send this again?", {
      body: h(
        "p",
        "",
        "The receiver has accepted this event. It will get it once more under the same id, so one that drops repeats will ignore it.",
      ),
      submit: "Send again",
      action: () => redeliver(true),
    });
  return button("Send again", confirm, { icon: "replay" });
}

/**
 * @param {string | undefined} webhook_id All endpoints, if there is none.
 * @param {string} whose Names them to the reader.
 * @param {string} [until]
 */
export function askRedeliverDeadLetters(webhook_id, whose, until) {
  const { organization } = session;
  const body = [
    h(
      "p",
      "",
      "Each delivery to ",
      h("strong", "", whose),
      " that failed for good in this window is sent again, oldest first. Paused endpoints are skipped.",
    ),
    windowFields(until ? shifted(until, -DAY_MS) : hoursAgo(24), until),
    checkField("include_cancelled", "Include cancelled deliveries"),
  ];
  askCounted("Redeliver dead letters", body, async (values, report, signal) => {
    const fields = { ...values, webhook_id };
    const amount = await sweep((starting_after) =>
      inquire(BULK, { ...fields, starting_after, dry_run: true }, { signal }),
    )(report);
    const send = sweep((starting_after) =>
      write("POST", BULK, { ...fields, starting_after }, { organization }),
    );
    return {
      amount,
      text: h("strong", "", `${deliveries(amount)} would be sent again.`),
      confirm: `Redeliver ${number(amount)}`,
      act: async (report) => toast(`${deliveries(await send(report))} queued again`),
    };
  });
}

/**
 * Makes a run through a window, a call at a time. After an error, it goes on where it stopped.
 * @param {(cursor?: string) => Promise<{requeued: number, next_cursor?: string}>} step
 * @returns {(report: (text: string) => void) => Promise<number>}
 */
function sweep(step) {
  let total = 0;
  /** @type {string | undefined} */
  let cursor;
  return async (report) => {
    do {
      const { requeued, next_cursor } = await step(cursor);
      total += requeued;
      cursor = next_cursor;
      report(`${number(total)} so far…`);
    } while (cursor);
    return total;
  };
}
