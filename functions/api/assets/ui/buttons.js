import { h } from "./dom.js";
import { errorText, toast } from "./feedback.js";
import { icon } from "./icons.js";

/** @typedef {{icon?: import("./icons.js").IconName, kind?: string}} Look */

/**
 * A button that ignores clicks while its action runs, and reports the action's failure.
 * @param {string} label
 * @param {() => unknown} action
 * @param {Look} [look]
 */
export function button(label, action, look = {}) {
  /** @param {{currentTarget: HTMLElement}} event */
  const onclick = ({ currentTarget }) =>
    whileBusy(currentTarget, action).catch((error) => toast(errorText(error), "bad"));
  return h("button", { type: "button", class: classes(look), onclick }, face(label, look));
}

/** The first click can change the page, so the second would land on whatever took its place. */
export function ignoreDoubleClicks() {
  /** @param {MouseEvent} event */
  function ignore(event) {
    const { detail, target } = event;
    if (detail < 2 || !(target instanceof Element && target.closest("button, .rows a"))) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", ignore, { capture: true });
}

/**
 * @param {string} label
 * @param {string} href
 * @param {Look} [look]
 */
export const linkButton = (label, href, look = {}) =>
  h("a", { href, class: classes(look) }, face(label, look));

/**
 * Runs `action` unless the control is busy already. `disabled` would take the keyboard's focus away.
 * @param {HTMLElement} control
 * @param {() => unknown} action
 */
export async function whileBusy(control, action) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await action();
  } finally {
    control.ariaBusy = null;
  }
}

/**
 * @param {string} what Completes "Copy …".
 * @param {string} text
 * @param {string} [label] Without it the button is only an icon.
 */
export function copyButton(what, text, label = "") {
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied");
    } catch {
      toast("The browser denies this page the clipboard. Select the text and copy it.", "bad");
    }
  };
  const element = button(label, copy, { icon: "copy", kind: label ? "small" : "small bare" });
  element.ariaLabel = element.title = `Copy ${what}`;
  return element;
}

/**
 * A value such as an id, with a button to copy it.
 * @param {string} what
 * @param {string} text
 */
export const copyable = (what, text) =>
  h("span", "copyable", h("code", "", text), copyButton(what, text));

/** @param {Look} look */
const classes = ({ kind = "" }) => `button ${kind}`;

/**
 * @param {string} label
 * @param {Look} look
 */
const face = (label, look) => [look.icon && icon(look.icon), label];
