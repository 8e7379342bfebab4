import { read, readPage } from "../../api/client.js";
import { h } from "../../ui/dom.js";
import { capitalized, count, latency, number } from "../../ui/format.js";
import { facts } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { attemptChart, CHARTED_ATTEMPTS } from "../../webhooks/chart.js";
import { outcomeShares, successRate } from "../../webhooks/status.js";

/**
 * Figures and a chart. Both cover a fixed number of the latest records, so they cost the same
 * however long the endpoint's history is.
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function performance(id, signal) {
  /** @returns {Promise<[Stats, Page<Attempt>]>} */
  const load = () =>
    Promise.all([
      read(`webhooks/${id}/stats`, { signal }),
      readPage(`webhooks/${id}/attempts`, { query: { limit: CHARTED_ATTEMPTS }, signal }),
    ]);
  return live({
    signal,
    load,
    everyMs: 40_000,
    render: ([stats, { data: attempts }]) =>
      stats.sample_size > 0 &&
      h(
        "section",
        { class: "card performance", "aria-label": "Performance" },
        figures(stats),
        attempts.length > 0
          ? attemptChart(id, attempts)
          : h("p", "chart muted", "There are no recent attempts to chart."),
      ),
  });
}

/** @param {Stats} stats */
function figures(stats) {
  const { sample_size, counts, latency_ms } = stats;
  const statuses = /** @type {const} */ (["delivered", "retrying", "failed"]);
  const percentiles = Object.entries(latency_ms ?? {});
  return h(
    "div",
    "figures",
    h(
      "div",
      "",
      h("p", "muted", `Success rate, latest ${count(sample_size, "delivery", "deliveries")}`),
      h("p", "headline", successRate(stats)),
      outcomeShares(stats),
    ),
    facts(
      statuses.map((status) => [capitalized(status), number(counts[status])]),
      "tiles",
    ),
    facts(
      percentiles.map(([name, ms]) => [`Latency ${name}`, latency(ms)]),
      "tiles",
    ),
  );
}
