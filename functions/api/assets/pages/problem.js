import { ApiError } from "../api/client.js";
import { href } from "../shell/address.js";
import { button, linkButton } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { emptyState, errorText } from "../ui/feedback.js";

/**
 * Stands in for a page that could not be loaded.
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export const problemPage = (error, retry) =>
  h("div", { class: "card", role: "alert" }, explanation(error, retry));

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
function explanation(error, retry) {
  const status = error instanceof ApiError ? error.status : null;
  const home = linkButton("Go to the endpoints", href("/endpoints"));
  if (status === 403) return emptyState("key", "Not with this key", errorText(error), home);
  if (status === 404) {
    const causes = "It may have expired, been deleted, or belong to another organization.";
    return emptyState("search", "Not found", [errorText(error), h("br"), causes], home);
  }
  const again = button("Try again", retry, { kind: "primary" });
  return emptyState("alert", "This could not be loaded", errorText(error), again);
}
