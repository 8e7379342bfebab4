import { h } from "./dom.js";
import { keyed } from "./patch.js";

/**
 * @template {object} Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(columns, rows) {
  const headings = columns.map(([heading, , kind]) =>
    h("th", kind, heading || h("span", "unseen", "Actions")),
  );
  /** @param {Row} row */
  const cells = (row) => columns.map(([, cell, kind]) => h("td", kind, cell(row)));
  const body = rows.map((row) => keyed(identity(row), h("tr", "", cells(row))));
  return h("table", "rows", h("thead", "", h("tr", "", headings)), h("tbody", "", body));
}

/** @param {{id?: string, webhook_id?: string, event_id?: string}} row */
const identity = ({ id, webhook_id, event_id }) => id ?? `${webhook_id} ${event_id}`;

/**
 * The link that a click anywhere on its row follows, and that `j` and `k` move between.
 * @param {string} href
 * @param {Content} title
 * @param {Content} [subtitle]
 */
export const rowLink = (href, title, subtitle) => [
  h("a", { href, class: "row-link" }, title),
  subtitle && h("span", "subtitle", subtitle),
];
