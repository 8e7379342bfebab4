// Sending deliveries again: one, or the last day's dead letters.

import { write } from "../api/client.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { count } from "../ui/format.js";

/**
 * @param {Delivery} delivery
 * @param {string} [kind]
 */
export function redeliverButton({ webhook_id, event_id, status, failure_reason }, kind) {
  if (status === "pending" || failure_reason === "payload_erased") return null;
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
 * @param {AbortSignal} signal Stops between calls when the page, and so the organization, changes.
 */
export function askRedeliverDeadLetters(webhook_id, whose, signal) {
  const progress = h("p", { role: "status" });
  /** @param {number} total */
  const tally = (total) => `${count(total, "delivery", "deliveries")} queued again`;
  ask("Redeliver the last day's dead letters?", {
    body: [
      h(
        "p",
        "",
        `Every delivery to ${whose} that failed for good in the last 24 hours is sent again, oldest first. Paused endpoints are skipped.`,
      ),
      progress,
    ],
    submit: "Redeliver",
    action: async () => {
      let total = 0;
      let starting_after;
      do {
        const step = await write("POST", "dead-letters/redeliver", { webhook_id, starting_after });
        total += step.requeued;
        starting_after = step.next_cursor;
        fill(progress, `${tally(total)} so far.`);
      } while (starting_after && progress.isConnected && !signal.aborted);
      toast(tally(total), total > 0 ? "good" : "info");
    },
  });
}
