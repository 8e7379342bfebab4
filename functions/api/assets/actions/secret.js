// An endpoint's signing secret.

import { read, write } from "../api/client.js";
import { following } from "../forms/fields.js";
import { secretField, selectField } from "../forms/inputs.js";
import { ask, reveal } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { span } from "../ui/format.js";
import { isPolled } from "../webhooks/modes.js";

/**
 * Shows what the receiver needs.
 * @param {string} title
 * @param {Endpoint} endpoint
 * @param {{secret: string, public_key?: string}} keys
 */
export function revealSecret(title, endpoint, { secret, public_key }) {
  if (isPolled(endpoint))
    reveal(title, "Your program polls with this secret as its bearer token.", ["secret", secret]);
  else if (public_key)
    reveal(title, "The receiver verifies requests with this public key.", [
      "public key",
      public_key,
    ]);
  else
    reveal(
      title,
      "The receiver verifies requests with this secret. Keep it as you would a password.",
      ["secret", secret],
    );
}

/** @param {Endpoint} endpoint */
export const showSecret = async (endpoint) =>
  revealSecret("Secret", endpoint, await read(`webhooks/${endpoint.id}/secret`));

export const broughtSecretField = () =>
  secretField("secret", "Secret of your own", false, {
    placeholder: "whsec_…",
    hint: "Leave it empty to have one made, or paste the secret that the receiver already has.",
  });

/** @param {Endpoint} endpoint */
export function askRotate(endpoint) {
  const usual = endpoint.rotation_overlap_seconds;
  /** @type {[string, string][]} */
  const overlaps = Array.from(new Set([0, 3_600, 86_400, 604_800, usual]))
    .sort((a, b) => a - b)
    .map((seconds) => [
      `${seconds}`,
      seconds ? `For ${span(seconds)}` : "No: revoke every old secret now",
    ]);
  const hint = h("span");
  following(hint, (typed) => {
    hint.textContent =
      typed("overlap_seconds") === "0"
        ? "The old secret stops at once, so the receiver refuses requests until it has the new one."
        : "Meanwhile both secrets work, so the receiver can change over at any moment.";
  });
  ask("Rotate the secret", {
    body: [
      selectField("overlap_seconds", "Keep signing with the old secret too", overlaps, {
        chosen: `${usual}`,
        hint,
        parse: Number,
      }),
      broughtSecretField(),
    ],
    submit: "Rotate",
    action: async (values) =>
      revealSecret(
        "Secret rotated",
        endpoint,
        await write("POST", `webhooks/${endpoint.id}/rotate-secret`, values),
      ),
  });
}
