// What was used each day, by one organization or by all.

import { read } from "../api/client.js";
import { inlineForm } from "../forms/form.js";
import { textField } from "../forms/inputs.js";
import { go, href, hrefHere } from "../shell/address.js";
import { barChart, linearScale } from "../ui/chart.js";
import { h } from "../ui/dom.js";
import { emptyState } from "../ui/feedback.js";
import { toolbar } from "../ui/filters.js";
import { bytes, capitalized, number, shifted } from "../ui/format.js";
import { facts, pageHeader, switcher } from "../ui/layout.js";
import { refusedFilter } from "../ui/list.js";
import { rowLink, table } from "../ui/table.js";

/** @type {Measure[]} */
const MEASURES = ["events", "deliveries", "attempts", "bytes"];
const DAY_MS = 86_400_000;
const KEPT_DAYS = 400;

/** @type {(measure: Measure) => (amount: number) => string} */
const printer = (measure) => (measure === "bytes" ? bytes : number);
/** @type {(rows: Usage[], measure: Measure) => number} */
const total = (rows, measure) => rows.reduce((sum, row) => sum + row[measure], 0);
/** @type {(date: string, days: number) => string} */
const addDays = (date, days) => shifted(date, days * DAY_MS).slice(0, 10);

/**
 * @param {Visit} visit
 * @param {"usage" | "operator/usage"} path
 */
export async function usagePage({ query, signal }, path) {
  const dateOf = (/** @type {string} */ text = "") =>
    /^\d{4}-\d\d-\d\d$/.test(text) && Date.parse(text) > 0 && text;
  const until = dateOf(query.until) || addDays(new Date().toISOString(), -1);
  const since = dateOf(query.since) || addDays(until, -29);
  const measure = MEASURES.find((each) => each === query.measure) ?? "events";
  const everyone = path !== "usage";

  const date = { required: "Enter a date.", prose: true, attributes: { type: "date" } };
  const range = inlineForm({
    body: [textField("since", "From", since, date), textField("until", "Until", until, date)],
    submit: "Show",
    action: (values) => go(hrefHere(values)),
  });
  const measures = switcher(
    "segments",
    "Measure",
    MEASURES.map((each) => [capitalized(each), hrefHere({ measure: each }), each === measure]),
  );

  /** @param {Awaited<ReturnType<typeof readUsage>>} usage */
  function report({ rows, counted_until }) {
    const note = counted_until ? `Counted up to ${counted_until}.` : "No day has been counted yet.";
    if (rows.length === 0) {
      return h(
        "div",
        "card",
        emptyState(
          "inbox",
          "No usage in these days",
          `A day is counted soon after it ends. ${note}`,
        ),
      );
    }
    const totals = facts(
      MEASURES.map((each) => [capitalized(each), printer(each)(total(rows, each))]),
      "tiles totals",
    );
    return [
      h(
        "section",
        { class: "card performance", "aria-label": "Totals" },
        h("div", "figures", totals, h("p", "muted", note)),
        dailyChart(rows, measure, since, until),
      ),
      h("div", "card", breakdown(rows, everyone ? measure : null, { since, until })),
    ];
  }

  return [
    pageHeader({
      title: "Usage",
      subtitle: `${everyone ? "Of all organizations, by" : "By"} finished day, in UTC.`,
    }),
    toolbar(range, measures),
    await readUsage(path, { since, until }, signal).then(report, refusedFilter),
  ];
}

/**
 * @param {string} path
 * @param {Query} days
 * @param {AbortSignal} signal
 * @returns {Promise<{rows: Usage[], counted_until: string | null}>}
 */
async function readUsage(path, days, signal) {
  const rows = [];
  for (let starting_after = null; ; ) {
    /** @type {Page<Usage> & {counted_until: string | null}} */
    const { data, next_cursor, counted_until } = await read(path, {
      query: { ...days, starting_after },
      signal,
    });
    rows.push(...data);
    if (!next_cursor) return { rows, counted_until };
    starting_after = next_cursor;
  }
}

/**
 * @param {Usage[]} rows
 * @param {Measure} measure
 * @param {string} since
 * @param {string} until
 */
function dailyChart(rows, measure, since, until) {
  const length = Math.min((Date.parse(until) - Date.parse(since)) / DAY_MS + 1, KEPT_DAYS);
  const byDate = Map.groupBy(rows, ({ date }) => date);
  const dates = Array.from({ length }, (_, at) => addDays(until, at + 1 - length));
  const amounts = dates.map((date) => total(byDate.get(date) ?? [], measure));
  const print = printer(measure);
  const { top, scale } = linearScale(Math.max(...amounts), print);
  return barChart({
    summary: `${capitalized(measure)} a day`,
    scale,
    ends: [dates[0], until],
    bars: amounts.map((amount, at) => ({
      parts: [["info", amount / top]],
      about: `${dates[at]}: ${print(amount)}`,
    })),
  });
}

/**
 * @param {Usage[]} rows
 * @param {Measure | null} ranking With one, the rows are organizations, and else days.
 * @param {Query} days
 */
function breakdown(rows, ranking, days) {
  const groups = Array.from(
    Map.groupBy(rows, (row) => (ranking ? row.organization_id : row.date)),
    ([id, rows]) => ({ id, rows }),
  );
  if (ranking) groups.sort((a, b) => total(b.rows, ranking) - total(a.rows, ranking));
  /** @typedef {Column<(typeof groups)[number]>} GroupColumn */
  /** @type {GroupColumn} */
  const first = ranking
    ? ["Organization", ({ id }) => rowLink(href("/usage", { ...days, org: id }), id), "lead"]
    : ["Day", ({ id }) => id, "lead"];
  /** @type {GroupColumn[]} */
  const figures = MEASURES.map((each) => [
    capitalized(each),
    ({ rows }) => [
      printer(each)(total(rows, each)),
      each !== "bytes" && h("span", "narrow-only muted", ` ${each}`),
    ],
    "end",
  ]);
  return table([first, ...figures], groups);
}
