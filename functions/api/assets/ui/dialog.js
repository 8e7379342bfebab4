import { form } from "../forms/form.js";
import { button, copyable } from "./buttons.js";
import { h } from "./dom.js";
import { measureFrame } from "./frame.js";

export const STAY_OPEN = Symbol("stay open");

/**
 * Opens a modal dialog, which is removed when it closes.
 * @param {string} title
 * @param {(close: () => void) => Content} content
 * @param {() => boolean} [mustStay] Whether to ignore Esc.
 */
function open(title, content, mustStay) {
  /** @param {Event} event */
  const oncancel = (event) => mustStay?.() && event.preventDefault();
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, oncancel, onclose: () => dialog.remove() });
  const body = content(() => dialog.close());
  dialog.append(h("div", "stack", h("h2", "", title), body));
  document.body.append(dialog);
  measureFrame();
  dialog.showModal();
  return dialog;
}

/**
 * A form in a dialog. It closes when `action` succeeds, unless that returns `STAY_OPEN`. While
 * the action runs it cannot be dismissed, since that would not take back a request that was sent.
 * @param {string} title
 * @param {import("../forms/form.js").FormParts & {dismiss?: string, harmless?: () => boolean}} parts
 */
export function ask(title, { action, dismiss = "Cancel", harmless, ...parts }) {
  const cancel = button(dismiss, () => dialog.close());
  /** @param {Values} values */
  async function act(values) {
    cancel.disabled = !harmless?.();
    try {
      if ((await action(values)) !== STAY_OPEN) dialog.close();
    } finally {
      cancel.disabled = false;
    }
  }
  const dialog = open(
    title,
    () => form({ ...parts, cancel, action: act }),
    () => cancel.disabled,
  );
  return dialog;
}

/**
 * Asks before something that cannot be taken back.
 * @param {string} title
 * @param {Content} consequence
 * @param {string} submit
 * @param {() => unknown} action
 */
export const askToDestroy = (title, consequence, submit, action) =>
  ask(title, { body: h("p", "", consequence), submit, danger: true, action });

/**
 * @param {string} title
 * @param {...Content} content
 */
export const tell = (title, ...content) =>
  open(title, (close) => [
    content,
    h("div", "form-buttons", button("Done", close, { kind: "primary" })),
  ]);

/**
 * Shows a credential. It stays while the page behind it changes, since it may not be shown again.
 * @param {string} title
 * @param {Content} explanation
 * @param {[what: string, value: string]} credential
 * @param {Content} [more]
 */
export const reveal = (title, explanation, [what, value], more) =>
  tell(title, h("p", "", explanation), h("div", "revealed", copyable(what, value)), more);

/** @param {{revealedToo: boolean}} which */
export function closeDialogs({ revealedToo }) {
  for (const dialog of document.querySelectorAll("dialog")) {
    if (revealedToo || !dialog.querySelector(".revealed")) dialog.close();
  }
}
