// Tables, and lists that the API serves a page at a time.

import { readPage } from "../api/client.js";
import { currentAddress, hrefHere } from "../shell/address.js";
import { linkButton } from "./buttons.js";
import { h } from "./dom.js";
import { emptyState } from "./feedback.js";
import { live } from "./live.js";

/** @typedef {import("./dom.js").Content} Content */
/**
 * @template Row
 * @typedef {[heading: string, cell: (row: Row) => Content, kind?: string]} Column
 */

const PAGE_ROWS = 25;
/** A filtered page may come back empty with more behind it. So many are read before saying so. */
const MOST_EMPTY_PAGES = 8;

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(columns, rows) {
  const headings = columns.map(([heading, , kind]) => h("th", kind, heading));
  /** @param {Row} row */
  const cells = (row) => columns.map(([, cell, kind]) => h("td", kind, cell(row)));
  const body = rows.map((row) => h("tr", "", cells(row)));
  return h("table", "rows", h("thead", "", h("tr", "", headings)), h("tbody", "", body));
}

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

/**
 * The page of a list that the address's cursor names, kept current.
 * @template Row
 * @param {object} list
 * @param {string} list.path
 * @param {import("../api/client.js").Query} [list.query]
 * @param {AbortSignal} list.signal
 * @param {Column<Row>[]} list.columns
 * @param {() => Content} list.empty
 * @param {number} [list.everyMs]
 */
export function pagedTable({ path, query, signal, columns, empty, everyMs }) {
  const { starting_after, ending_before } = currentAddress().query;

  async function load() {
    /** @param {import("../api/client.js").Query} cursor */
    const readAt = (cursor) =>
      readPage(path, { signal, query: { ...query, limit: PAGE_ROWS, ...cursor } });
    let page = await readAt({ starting_after, ending_before });
    for (let pages = 1; page.data.length === 0 && pages < MOST_EMPTY_PAGES; pages += 1) {
      const onward = ending_before ? page.prev_cursor : page.next_cursor;
      if (!onward) break;
      page = await readAt(ending_before ? { ending_before: onward } : { starting_after: onward });
    }
    return page;
  }

  /** @param {Page<Row>} page */
  function render({ data, prev_cursor, next_cursor }) {
    const paged = Boolean(starting_after || ending_before);
    if (data.length === 0 && !paged && !next_cursor) return h("div", "card", empty());
    const gap = emptyState("search", "Nothing in this stretch", "Look further, or at the newest.");
    const small = { kind: "small" };
    const links = [
      paged && linkButton("Newest", hrefHere({}), small),
      paged && prev_cursor && linkButton("Newer", hrefHere({ ending_before: prev_cursor }), small),
      next_cursor && linkButton("Older", hrefHere({ starting_after: next_cursor }), small),
    ];
    const pager = h("nav", { class: "pager", "aria-label": "Pages" }, links);
    return h("div", "card", data.length > 0 ? table(columns, data) : gap, pager);
  }

  return live({ signal, load, render, everyMs });
}
