import { write } from "../api/client.js";
import { deliveryHref, go } from "../shell/address.js";
import { formattedBlock } from "../ui/code.js";
import { ask, STAY_OPEN } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { notice } from "../ui/feedback.js";
import { checkbox, field, input } from "../ui/form.js";
import { latency } from "../ui/format.js";
import { advice } from "../webhooks/diagnosis.js";

/**
 * The dialog stays open after a direct test, to be tried again while the receiver is mended.
 * @param {Endpoint} endpoint
 */
export function askTest({ id, status }) {
  const result = h("div", { class: "stack", role: "status" });
  ask("Send a test", {
    body: [
      field(
        "Event type",
        input("event_type", "", { class: "mono", placeholder: "The first exact subscription" }),
        ["The request is signed as usual, and its data is ", h("code", "", '{"test":true}'), "."],
      ),
      status !== "paused" && checkbox("queued", "Send it as a real delivery, logged and retried"),
      result,
    ],
    submit: "Send",
    dismiss: "Close",
    action: async ({ event_type, queued }) => {
      fill(result);
      const fields = { event_type: event_type || undefined, queued: Boolean(queued) };
      const answer = await write("POST", `webhooks/${id}/test`, fields);
      if (queued) return go(deliveryHref({ webhook_id: id, event_id: answer.id }));
      fill(result, verdict(answer));
      return STAY_OPEN;
    },
  });
}

/** @param {TestResult} test */
function verdict(test) {
  const { status, response_status_code: code, response_body, error } = test;
  const took = latency(test.response_duration_ms);
  const headline = code ? `The receiver answered ${code} in ${took}.` : `No answer after ${took}.`;
  return [
    notice(
      status === "delivered" ? "good" : "bad",
      h("strong", "", headline),
      h("p", "", code ? advice(test) : error),
    ),
    response_body && formattedBlock(response_body),
  ];
}
