// What the page says when something happened, failed or is missing.

import { ApiError } from "../api/client.js";
import { fill, h, slot } from "./dom.js";
import { measureFrame } from "./frame.js";
import { icon } from "./icons.js";

/** @type {Record<Tone, import("./icons.js").IconName>} */
const TONE_ICONS = { good: "check", warn: "alert", bad: "alert", info: "info", quiet: "info" };

/**
 * @param {string} message
 * @param {Tone} [tone]
 */
export function toast(message, tone = "good") {
  const element = h(
    "div",
    { class: `toast ${tone}`, popover: "manual" },
    icon(TONE_ICONS[tone]),
    message,
  );
  measureFrame();
  fill(slot("toasts"), element);
  // As a popover, it is above an open dialog too.
  element.showPopover();
  setTimeout(() => element.remove(), tone === "bad" ? 10_000 : 4_000);
}

/**
 * @param {Tone} tone
 * @param {...Content} content
 */
export const notice = (tone, ...content) =>
  h(
    "div",
    { class: `notice ${tone}`, role: tone === "bad" ? "alert" : null },
    icon(TONE_ICONS[tone]),
    h("div", "", ...content),
  );

/** @param {unknown} error */
export function errorText(error) {
  const message = error instanceof Error ? error.message : `${error}`;
  const ours = error instanceof ApiError && error.status >= 500 && error.requestId;
  return ours ? `${message} (request ${error.requestId})` : message;
}

/**
 * @param {import("./icons.js").IconName} symbol
 * @param {string} title
 * @param {Content} explanation
 * @param {Content} [action]
 */
export const emptyState = (symbol, title, explanation, action) =>
  h("div", "empty", icon(symbol), h("h2", "", title), h("p", "", explanation), action);
