// Shortcuts. They only move the focus; everything else is reached with Tab and Enter.

import { tell } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { facts } from "../ui/layout.js";

/** @type {Record<string, [meaning: string, act: () => void]>} */
const SHORTCUTS = {
  "/": ["Find by id or tag", () => document.getElementById("find")?.focus()],
  j: ["Next row", () => focusRow(1)],
  k: ["Previous row", () => focusRow(-1)],
  "?": ["This list", showShortcuts],
};

export function listenForShortcuts() {
  addEventListener("keydown", (event) => {
    const busy = document.querySelector("dialog, :is(input, textarea, select):focus");
    if (busy || event.ctrlKey || event.metaKey || event.altKey || !SHORTCUTS[event.key]) return;
    event.preventDefault();
    SHORTCUTS[event.key][1]();
  });
}

/** @param {1 | -1} step */
function focusRow(step) {
  /** @type {HTMLElement[]} */
  const links = Array.from(document.querySelectorAll(".row-link"));
  const at = links.findIndex((link) => link.matches(":focus"));
  links[Math.max(at + step, 0)]?.focus();
}

function showShortcuts() {
  tell(
    "Keyboard",
    facts(Object.entries(SHORTCUTS).map(([key, [meaning]]) => [meaning, h("kbd", "", key)])),
  );
}
