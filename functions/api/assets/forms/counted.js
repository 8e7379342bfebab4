// A dialog for work on many records, which shows how many before it does any.

import { ask, STAY_OPEN } from "../ui/dialog.js";
import { all, fill, h } from "../ui/dom.js";
import { notice } from "../ui/feedback.js";

/** @typedef {(text: string) => void} Report */
/**
 * @typedef {object} Count
 * @property {number} amount
 * @property {Content} text
 * @property {string} confirm The label of the button that goes ahead.
 * @property {(report: Report) => Promise<unknown>} act
 */

const COUNT = "Count first";

/**
 * @param {string} title
 * @param {Content} body
 * @param {(values: Values, report: Report, signal: AbortSignal) => Promise<Count>} count
 * @param {{danger?: boolean}} [look]
 */
export function askCounted(title, body, count, { danger = false } = {}) {
  const status = h("div", { class: "stack", role: "status" });
  /** @type {Count | null} */
  let counted = null;
  let counting = new AbortController();

  /** @type {Report} */
  const report = (text) =>
    fill(status, h("div", "actions", h("progress", { "aria-label": "Working" }), text));

  /** @param {Count | null} found */
  function offer(found) {
    counted = found?.amount ? found : null;
    fill(status, found && notice(counted && danger ? "warn" : "info", found.text));
    const [submit] = all(dialog, ".submit");
    submit.textContent = counted?.confirm ?? COUNT;
    submit.classList.toggle("destructive", Boolean(counted) && danger);
  }

  /** @param {Values} values */
  async function action(values) {
    const { signal } = counting;
    try {
      if (counted) return await counted.act(report);
      report("Counting…");
      const found = await count(values, report, signal);
      if (!signal.aborted) offer(found);
    } catch (error) {
      offer(counted);
      if (!signal.aborted) throw error;
    }
    return STAY_OPEN;
  }

  // A count holds only for the values that it was made with.
  function forget() {
    counting.abort();
    counting = new AbortController();
    offer(null);
  }

  const dialog = ask(title, {
    body: [body, status],
    submit: COUNT,
    dismiss: "Close",
    action,
    harmless: () => !counted,
  });
  dialog.addEventListener("input", forget);
  dialog.addEventListener("close", forget);
}
