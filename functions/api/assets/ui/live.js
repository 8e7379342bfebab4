// Parts of a page that keep themselves current.

import { apiEvents } from "../api/client.js";
import { h, refill } from "./dom.js";
import { errorText, notice } from "./feedback.js";

/** After a write, its effects are looked for this soon, and then ever more rarely. */
const EAGER_MS = 300;

/**
 * Shows `render(await load())`, and again whenever the answer differs, until `signal` aborts.
 * A hidden tab asks nothing of the server.
 * @template T
 * @param {object} region
 * @param {AbortSignal} region.signal
 * @param {() => Promise<T>} region.load
 * @param {(data: T) => import("./dom.js").Content} region.render
 * @param {number} [region.everyMs] The pace when nothing is happening.
 */
export async function live({ signal, load, render, everyMs = 10_000 }) {
  const first = await load();
  const element = h("div", "stack", render(first));
  let shown = JSON.stringify(first);
  let timer = 0;
  let latestLook = 0;
  /** @type {Element | null} */
  let warning = null;

  /** @param {number} waitMs */
  function lookIn(waitMs) {
    clearTimeout(timer);
    latestLook += 1;
    const thisLook = latestLook;
    const superseded = () => signal.aborted || thisLook !== latestLook;
    timer = setTimeout(async () => {
      if (!superseded() && !document.hidden) await look(superseded);
      if (!superseded()) lookIn(Math.min(Math.max(waitMs * 1.5, EAGER_MS), everyMs));
    }, waitMs);
  }

  /** @param {() => boolean} superseded */
  async function look(superseded) {
    try {
      const data = await load();
      if (superseded()) return;
      warning?.remove();
      if (JSON.stringify(data) === shown || holdsSelection(element)) return;
      shown = JSON.stringify(data);
      refill(element, render(data));
    } catch (error) {
      if (superseded()) return;
      warning?.remove();
      warning = notice("warn", `This may be out of date. ${errorText(error)}`);
      element.prepend(warning);
    }
  }

  apiEvents.addEventListener("changed", () => lookIn(0), { signal });
  document.addEventListener("visibilitychange", () => lookIn(0), { signal });
  lookIn(everyMs / 4);
  return element;
}

/**
 * Redrawing would lose the text that the reader is about to copy.
 * @param {Element} element
 */
function holdsSelection(element) {
  const selection = getSelection();
  return selection?.isCollapsed === false && element.contains(selection.anchorNode);
}
