// The operator's hold on all deliveries.

import { write } from "../api/client.js";
import { textField } from "../forms/inputs.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";

export function askHold() {
  ask("Hold all deliveries?", {
    body: [
      h(
        "p",
        "",
        "Events are still accepted, but no organization's endpoints get any until you release the hold. No attempt is used up, and nothing fails meanwhile.",
      ),
      textField("reason", "Reason", "", {
        prose: true,
        placeholder: "Optional",
        hint: "Customers see the hold, but not its reason.",
      }),
    ],
    submit: "Hold everything",
    danger: true,
    action: (values) => write("PUT", "operator/hold", values),
  });
}

export function askRelease() {
  ask("Release the hold?", {
    body: h(
      "p",
      "",
      "Everything that has waited is sent now. Cancel first whatever should not go out.",
    ),
    submit: "Release",
    action: async () => {
      await write("DELETE", "operator/hold");
      toast("Hold released");
    },
  });
}
