// What was typed into a page's form and not saved. It outlasts a click elsewhere in memory, and a
// reload or a new link in the tab's storage, which gets no credentials.

import { session } from "../api/session.js";
import { stored } from "../api/storage.js";
import { currentAddress } from "../shell/address.js";
import { fieldsIn, updateFollowers } from "./fields.js";
import { same } from "./merge.js";

/**
 * @typedef {object} Draft
 * @property {any} record The version that the edits were made to.
 * @property {Record<string, unknown>} typed By field.
 * @property {boolean} whole With its credentials.
 */

/** @type {Map<string, Draft>} */
const drafts = new Map();

/** The draft of the page on show. */
export function pageDraft() {
  const key = `${session.organization} ${currentAddress().path}`;
  /** @param {Draft} [draft] */
  const store = (draft) => stored.set("drafts", { ...stored.get("drafts"), [key]: draft });
  return {
    /** @type {Draft | undefined} */
    found: drafts.get(key) ?? stored.get("drafts")?.[key],
    /**
     * @param {unknown} record
     * @param {Element} form
     * @returns {boolean} Whether it will outlast a reload.
     */
    keep(record, form) {
      drafts.set(key, { record, typed: typedIn(form, true), whole: true });
      return store({ record, typed: typedIn(form, false), whole: false });
    },
    discard() {
      drafts.delete(key);
      store();
    },
  };
}

/**
 * @param {Element} form
 * @param {boolean} withSecrets
 */
export const typedIn = (form, withSecrets) =>
  Object.fromEntries(fieldsIn(form).map(({ name, typed }) => [name, typed(withSecrets)]));

/**
 * @param {Element} form
 * @param {Draft} draft
 */
export function restore(form, { typed }) {
  for (const field of fieldsIn(form)) {
    const { name, control } = field;
    if (!(name in typed) || same(typed[name], field.typed(true))) continue;
    field.retype(typed[name]);
    control.closest("details")?.setAttribute("open", "");
  }
  updateFollowers(form);
}

export function forgetDrafts() {
  drafts.clear();
  stored.remove("drafts");
}
