// An endpoint's signing secret, which the API shows only when it is new.

import { read, write } from "../api/client.js";
import { copyable } from "../ui/buttons.js";
import { ask, tell } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field, input, select } from "../ui/form.js";

/**
 * Shows what the receiver needs in order to verify requests.
 * @param {string} title
 * @param {{secret: string, public_key?: string}} keys
 */
export function revealSecret(title, { secret, public_key }) {
  const [what, value, advice] = public_key
    ? ["public key", public_key, "It is not secret, and stays in the endpoint's settings."]
    : ["secret", secret, "Copy it now: it is not shown again."];
  tell(
    title,
    h("p", "", `The receiver verifies requests with this ${what}. ${advice}`),
    h("div", "revealed", copyable(what, value)),
  );
}

export const broughtSecretField = () =>
  field(
    "Secret of your own",
    input("secret", "", { class: "mono", placeholder: "whsec_…" }),
    "Leave it empty to have one made, or paste the secret that the receiver already has.",
  );

/** @param {Endpoint} endpoint */
export function askRotate({ id, signing }) {
  const overlaps = select("overlap_seconds", [
    ["", "As the organization's policy says"],
    ["3600", "For an hour"],
    ["86400", "For a day"],
    ["604800", "For a week"],
    ["0", "No: revoke every old secret now"],
  ]);
  ask("Rotate the secret", {
    body: [
      field(
        "Keep signing with the old secret too",
        overlaps,
        "Meanwhile requests carry both signatures, so the receiver can change over at any moment.",
      ),
      broughtSecretField(),
    ],
    submit: "Rotate",
    action: async ({ overlap_seconds, secret }) => {
      const rotated = await write("POST", `webhooks/${id}/rotate-secret`, {
        overlap_seconds: overlap_seconds ? Number(overlap_seconds) : undefined,
        secret: secret || undefined,
      });
      revealSecret("Secret rotated", signing === "hmac" ? rotated : await read(`webhooks/${id}`));
    },
  });
}
