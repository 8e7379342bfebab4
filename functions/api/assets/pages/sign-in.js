import { brand, framed } from "../shell/masthead.js";
import { h } from "../ui/dom.js";
import { emptyState, notice } from "../ui/feedback.js";
import { field, form, input, invalid } from "../ui/form.js";

/**
 * @param {string} refusal Why the last key did not work, if there was one.
 * @param {(key: string) => Promise<void>} signIn
 */
export function signInPage(refusal, signIn) {
  // Nobody should learn to type a key into a frame, whose address they cannot see.
  if (framed) return emptyState("key", "This link has ended", "Reload the page to get a new one.");

  const key = input("key", "", {
    type: "password",
    class: "mono",
    required: true,
    autofocus: true,
  });
  const keyForm = form({
    body: field("API key", key, "It stays in this tab, and is forgotten when the tab closes."),
    submit: "Sign in",
    action: (values) => {
      if (/^[ -~]+$/.test(values.key)) return signIn(values.key);
      throw invalid("key", "This holds a character that no key has. Copy the key again.");
    },
  });
  return h(
    "div",
    "sign-in stack",
    brand(),
    h(
      "div",
      "card padded stack",
      h("h1", { tabindex: -1 }, "Sign in"),
      refusal && notice("bad", refusal),
      keyForm,
    ),
    h("p", "muted", "No key? Ask the service that sends you webhooks for a portal link."),
  );
}
