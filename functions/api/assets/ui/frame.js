// A frame may be taller than the window that it is in, and then part of it is out of sight.

import { framed } from "../api/session.js";
import { slot } from "./dom.js";

/** Less than this is no room for a dialog. */
const LEAST_HEIGHT = 200;

/** Tells the stylesheet which part is in sight, so that toasts and dialogs appear there. */
export function measureFrame() {
  if (!framed) return;
  const observer = new IntersectionObserver(([{ intersectionRect: seen }]) => {
    observer.disconnect();
    if (seen.height < LEAST_HEIGHT) return;
    const { style } = document.documentElement;
    style.setProperty("--unseen-above", `${seen.top}px`);
    style.setProperty("--unseen-below", `${innerHeight - seen.bottom}px`);
  });
  observer.observe(slot("toasts"));
}
