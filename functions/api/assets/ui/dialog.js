import { button } from "./buttons.js";
import { h } from "./dom.js";
import { form } from "./form.js";

/** @typedef {import("./dom.js").Content} Content */

/**
 * Opens a modal dialog, which is removed when it closes.
 * @param {string} title
 * @param {(close: () => void) => Content} content
 */
function open(title, content) {
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const body = content(() => dialog.close());
  dialog.append(h("div", "stack", h("h2", "", title), body));
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * A form in a dialog. It closes when `action` succeeds, unless that returns `STAY_OPEN`.
 * @param {string} title
 * @param {Omit<Parameters<typeof form>[0], "cancel"> & {dismiss?: string}} parts
 */
export function ask(title, { action, dismiss = "Cancel", ...parts }) {
  open(title, (close) =>
    form({
      ...parts,
      cancel: button(dismiss, close),
      action: async (values) => (await action(values)) === STAY_OPEN || close(),
    }),
  );
}

export const STAY_OPEN = Symbol("stay open");

/**
 * @param {string} title
 * @param {...(Node | string)} content
 */
export function tell(title, ...content) {
  open(title, (close) => [
    content,
    h("div", "form-buttons", button("Done", close, { kind: "primary" })),
  ]);
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
