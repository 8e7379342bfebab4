// Where the reader is on a page: what is scrolled to and what has the focus.

import { randomId } from "../api/storage.js";
import { all } from "../ui/dom.js";
import { currentAddress } from "./address.js";

/** @typedef {{scroll: number, focus: string | null}} Place */

/** @type {Map<string, Place>} By history entry. */
const places = new Map();
/** @type {{entry: string, path: string, cursor?: string} | null} */
let shown = null;

// The browser would scroll at once, while the page before is still on show.
history.scrollRestoration = "manual";
addEventListener("beforeunload", () =>
  history.replaceState({ ...history.state, scroll: scrollY }, ""),
);

/**
 * Calls `replacePage`, and puts the reader where they expect to be on the new page.
 * @param {() => void} replacePage
 */
export function keepingPlace(replacePage) {
  const left = shown;
  const focused = document.activeElement;
  const here = { scroll: scrollY, focus: focused && controlName(focused) };
  if (left) places.set(left.entry, here);
  replacePage();

  const { path, query } = currentAddress();
  const entry = history.state?.entry ?? randomId();
  history.replaceState({ ...history.state, entry }, "");
  shown = { entry, path, cursor: query.starting_after ?? query.ending_before ?? query.until };

  // On arrival, taking the focus would take it from the page around a frame.
  if (!left) return scrollTo(0, history.state.scroll ?? 0);
  const remembered = places.get(entry);
  if (remembered) returnTo(remembered);
  else if (path !== left.path) startAtHeading();
  else if (shown.cursor !== left.cursor) startAtList();
  else returnTo(here);
}

/** @param {Place} place */
function returnTo({ scroll, focus }) {
  scrollTo(0, scroll);
  const controls = all(document, "a, button, input, select, h1");
  controls.find((control) => controlName(control) === focus)?.focus({ preventScroll: true });
}

function startAtHeading() {
  scrollTo(0, 0);
  document.querySelector("h1")?.focus({ preventScroll: true });
}

function startAtList() {
  const [list] = all(document, ".list");
  if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
  list?.focus({ preventScroll: true });
}

/** @param {Element} control */
const controlName = (control) =>
  control.matches("a, button, input, select, h1")
    ? `${control.closest("nav")?.ariaLabel} ${control.getAttribute("href") ?? control.getAttribute("name") ?? control.textContent}`
    : null;
