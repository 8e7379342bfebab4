// Ways to narrow a list. Each is a part of the address.

import { inlineForm } from "../forms/form.js";
import { timeField, ZONE_HINT } from "../forms/time.js";
import { currentAddress, go, hrefHere } from "../shell/address.js";
import { button, linkButton } from "./buttons.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { clockText, shifted } from "./format.js";
import { icon } from "./icons.js";

/**
 * Fields named as the address's parameters are.
 * @param {HTMLElement[]} fields
 */
export function filterForm(...fields) {
  const { query } = currentAddress();
  const names = fields.map((field) => field.querySelector("[name]")?.getAttribute("name") ?? "");
  const cleared = Object.fromEntries(names.map((name) => [name, null]));
  return inlineForm({
    body: fields,
    submit: "Search",
    cancel: names.some((name) => query[name]) && linkButton("Clear", hrefHere(cleared)),
    action: (values) => go(hrefHere(values)),
  });
}

/**
 * A filter in force, which a click takes off.
 * @param {string} name
 * @param {string} text
 */
export const filterChip = (name, text) =>
  h(
    "a",
    {
      class: "button small applied",
      href: hrefHere({ [name]: null }),
      title: "Remove this filter",
    },
    text,
    icon("cross"),
  );

/** The button that sets `until`, and the times in force. */
export function timeFilter() {
  const { since, until } = currentAddress().query;
  const isTime = (/** @type {string} */ text) => !Number.isNaN(Date.parse(text));
  const shown = (/** @type {string} */ text) => (isTime(text) ? clockText(text) : text);
  const askTime = () =>
    ask("Go to a time", {
      body: timeField(
        "until",
        "Show the list from this time backward",
        isTime(until) ? until : new Date().toISOString(),
        {
          hint: ZONE_HINT,
          required: true,
        },
      ),
      submit: "Go",
      // The field has whole seconds, and all of the one that it names is meant.
      action: (values) => {
        const last = shifted(values.until, 999 - (Date.parse(values.until) % 1_000));
        go(hrefHere({ since: null, until: last }));
      },
    });
  return [
    since && filterChip("since", `From ${shown(since)}`),
    until && filterChip("until", `Until ${shown(until)}`),
    button("Go to a time", askTime, { icon: "clock", kind: "small" }),
  ];
}

/**
 * The line above a list.
 * @param {Content} start
 * @param {...Content} end
 */
export const toolbar = (start, ...end) => h("div", "toolbar", start, h("div", "actions", end));
