// An endpoint's charts.

import { deliveryHref, href } from "../shell/address.js";
import { barChart, linearScale } from "../ui/chart.js";
import { clock, clockText, count, latency, number, shifted, span } from "../ui/format.js";
import { outcomeText } from "./status.js";

/** So that a short history is not a few huge bars. */
const LEAST_BUCKETS = 24;

/**
 * Deliveries by when their events were accepted. A bar leads to its deliveries.
 * @param {string} id The endpoint.
 * @param {Stats["timeline"]} timeline With at least one bucket.
 */
export function timelineChart(id, { step_seconds, buckets: given }) {
  const stepMs = step_seconds * 1_000;
  const lacking = Math.max(LEAST_BUCKETS - given.length, 0);
  const earlier = Array.from({ length: lacking }, (_, at) =>
    shifted(given[0].at, (at - lacking) * stepMs),
  );
  const buckets = [...earlier.map((at) => ({ at, delivered: 0, failed: 0, waiting: 0 })), ...given];
  const most = Math.max(...buckets.map((it) => it.delivered + it.failed + it.waiting));
  const { top, scale } = linearScale(most, number);
  return barChart({
    summary: `Deliveries every ${span(step_seconds)}`,
    scale,
    legend: [
      ["good", "Delivered"],
      ["warn", "Waiting"],
      ["bad", "Failed"],
    ],
    ends: [clock(buckets[0].at), clock(shifted(buckets[buckets.length - 1].at, stepMs))],
    bars: buckets.map(({ at, delivered, failed, waiting }) => ({
      parts: [
        ["good", delivered / top],
        ["warn", waiting / top],
        ["bad", failed / top],
      ],
      about: `${clockText(at)}: ${delivered} delivered, ${waiting} waiting, ${failed} failed`,
      href: href(`/endpoints/${id}`, { since: at, until: shifted(at, stepMs - 1) }),
    })),
  });
}

/**
 * A bar for each attempt, as high as its latency.
 * @param {string} webhook_id
 * @param {Attempt[]} attempts Newest first, and at least one.
 */
export function latencyChart(webhook_id, attempts) {
  // The scale is logarithmic, or one timeout would flatten every ordinary answer.
  const slowest = Math.max(...attempts.map((attempt) => attempt.response_duration_ms));
  const decades = Math.max(2, Math.ceil(Math.log10(slowest)));
  const failures = attempts.filter(({ status }) => status === "failed").length;
  return barChart({
    summary: `Latency of the latest ${count(attempts.length, "attempt")}, ${failures || "none"} failed`,
    scale: Array.from({ length: decades + 1 }, (_, below) => latency(10 ** (decades - below))),
    legend: [
      ["good", "Delivered"],
      ["bad", "Failed"],
    ],
    ends: [clock(attempts[attempts.length - 1].attempted_at), clock(attempts[0].attempted_at)],
    bars: attempts.toReversed().map((attempt) => {
      const { event_id, event_type, attempted_at, status, response_duration_ms: ms } = attempt;
      return {
        parts: [[status === "failed" ? "bad" : "good", Math.log10(Math.max(ms, 1.1)) / decades]],
        about: [outcomeText(attempt), event_type, latency(ms), clockText(attempted_at)].join(" · "),
        href: deliveryHref({ webhook_id, event_id }),
      };
    }),
  });
}
