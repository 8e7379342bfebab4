// A page's form that makes or edits a record. It loses neither what was typed into it, nor what
// someone else saved meanwhile.

import { hasStatus } from "../api/client.js";
import { go } from "../shell/address.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { errorText, notice } from "../ui/feedback.js";
import { pageDraft, restore, typedIn } from "./drafts.js";
import { readFields } from "./fields.js";
import { form, refusal } from "./form.js";
import { merge, same } from "./merge.js";

const MOST_TRIES = 5;
const QUOTED_CHARACTERS = 200;

/**
 * @template {{etag: string} | undefined} R
 * @typedef {object} Editing
 * @property {R} record Undefined for a new one.
 * @property {() => Promise<R>} [reload]
 * @property {(record: R) => HTMLElement} fields
 * @property {(values: Values) => Values} [request] Makes the API's fields of the form's values.
 * @property {(changes: Values, options: {etag?: string}, whole: Values) => Promise<unknown>} save
 * @property {string} submit
 * @property {string} [back] Where Cancel leads.
 */

/**
 * @template {{etag: string} | undefined} R
 * @param {Editing<R>} editing
 */
export function recordForm({
  record,
  reload,
  fields,
  request = (values) => values,
  save,
  submit,
  back,
}) {
  const holder = h("div", "stack");
  const draft = pageDraft();
  let latest = record;
  /** @param {R} version */
  const valuesOf = (version) => request(readFields(h("div", "", fields(version))).values);

  /** @param {import("./drafts.js").Draft} [found] */
  function start(found) {
    const original = found ? found.record : latest;
    const warned = new Set();
    let lasts = false;

    /** @param {Values} values */
    async function action(values) {
      try {
        await saveMerged(valuesOf(original), request(values), warned);
      } catch (error) {
        if (!hasStatus(error, 401)) throw error;
        const kept = "What you typed, except for credentials, is kept in this tab for a new one.";
        throw new Error(
          `${errorText(error)} ${lasts ? kept : "Copy what you typed before you leave."}`,
        );
      }
      draft.discard();
      delete element.dataset.unsaved;
      if (back || !reload) return;
      latest = await reload();
      start();
    }

    /** @param {string} link */
    function leave(link) {
      if (!element.hasAttribute("data-unsaved")) return go(link);
      const action = () => {
        draft.discard();
        go(link);
      };
      const body = h("p", "", "What you typed here has not been saved.");
      ask("Discard your changes?", {
        body,
        submit: "Discard",
        dismiss: "Keep editing",
        danger: true,
        action,
      });
    }

    const cancel = back && button("Cancel", () => leave(back));
    const element = form({ body: fields(original), submit, action, cancel });
    const untouched = typedIn(element, true);
    function noteEdits() {
      if (element.toggleAttribute("data-unsaved", !same(untouched, typedIn(element, true)))) {
        lasts = draft.keep(original, element);
      } else draft.discard();
    }
    element.addEventListener("input", noteEdits);
    if (found) {
      restore(element, found);
      noteEdits();
    }
    fill(holder, found && restoredNotice(found.whole), element);
  }

  /**
   * @param {Values} base
   * @param {Values} mine
   * @param {Set<string>} warned The conflicts that the reader has been told of.
   */
  async function saveMerged(base, mine, warned) {
    for (let tries = 1; ; tries += 1) {
      const theirs = valuesOf(latest);
      /** @type {import("./merge.js").Conflict[]} */
      const conflicts = [];
      const whole = merge(base, mine, theirs, (conflict) => conflicts.push(conflict));
      const unheard = conflicts.filter((conflict) => !warned.has(JSON.stringify(conflict)));
      for (const conflict of unheard) warned.add(JSON.stringify(conflict));
      if (unheard.length > 0) throw refusal(...unheard.map(conflictComplaint));

      const changes = Object.entries(whole).filter(([name, value]) => !same(value, theirs[name]));
      try {
        return await save(Object.fromEntries(changes), { etag: latest?.etag }, whole);
      } catch (error) {
        if (!hasStatus(error, 412) || !reload || tries === MOST_TRIES) throw error;
        latest = await reload();
      }
    }
  }

  /** @param {boolean} whole */
  function restoredNotice(whole) {
    const startOver = () => {
      draft.discard();
      start();
    };
    const text = `Your unsaved changes are back.${whole ? "" : " Type any new credentials again."}`;
    const discard = button("Discard them", startOver, { kind: "small" });
    return notice("info", h("div", "spread", text, discard));
  }

  start(draft.found);
  return holder;
}

/** @param {import("./merge.js").Conflict} conflict */
function conflictComplaint({ path, theirs }) {
  const text = typeof theirs === "string" ? theirs : JSON.stringify(theirs);
  const to = text?.length <= QUOTED_CHARACTERS ? ` to “${text}”` : "";
  const deed = theirs == null ? "removed this" : `changed this${to}`;
  const message = `Someone else ${deed} while you were editing. Save again to replace it with yours.`;
  return { param: path, message };
}
