// Small signs of how an endpoint, a delivery or an attempt stands. Colour is never the only one.

import { hrefHere } from "../shell/address.js";
import { h } from "../ui/dom.js";
import { capitalized, number, percent } from "../ui/format.js";
import { switcher } from "../ui/layout.js";
import { NO_ANSWER } from "./diagnosis.js";

/** @satisfies {Record<string, import("../ui/feedback.js").Tone>} */
const TONES = {
  active: "good",
  degraded: "warn",
  paused: "bad",
  pending: "quiet",
  retrying: "warn",
  delivered: "good",
  failed: "bad",
  queued: "quiet",
  running: "info",
  finished: "good",
};

/** @param {keyof typeof TONES} status */
export const statusBadge = (status) => h("span", `badge ${TONES[status]}`, capitalized(status));

/**
 * Links that narrow the page's list to one status.
 * @param {string[]} statuses
 * @param {string | undefined} chosen
 */
export const statusFilter = (statuses, chosen) =>
  switcher(
    "segments",
    "Status",
    [undefined, ...statuses].map((status) => [
      capitalized(status ?? "all"),
      hrefHere({ status }),
      status === chosen,
    ]),
  );

/** @param {Outcome} outcome */
export function outcomeText({ response_status_code: status, failure_reason }) {
  if (status !== null) return `${status}`;
  return failure_reason ? NO_ANSWER[failure_reason].label : "No answer";
}

/** @param {Outcome} outcome */
export function outcomeBadge(outcome) {
  const succeeded = `${outcome.response_status_code}`.startsWith("2");
  return h("span", `outcome ${succeeded ? "good" : "bad"}`, outcomeText(outcome));
}

/**
 * One mark for each attempt of the budget: failed, succeeded, or not made.
 * @param {Delivery} delivery
 */
export function attemptMeter({ status, attempts_used, attempts_allowed, attempts_total }) {
  const marks = Array.from({ length: Math.max(attempts_allowed, attempts_used) }, (_, at) => {
    if (at >= attempts_used) return h("i");
    return h("i", status === "delivered" && at === attempts_used - 1 ? "good" : "bad");
  });
  const extra = attempts_total - attempts_used;
  const label = `${attempts_used} of ${attempts_allowed} attempts used, ${attempts_total} made in all`;
  return h(
    "span",
    { class: "meter", role: "img", "aria-label": label, title: label },
    h("span", "marks", marks),
    `${attempts_used}/${attempts_allowed}${extra > 0 ? ` +${extra}` : ""}`,
  );
}

/** @param {Endpoint} endpoint */
export const endpointName = ({ description, url }) =>
  description || (url ? new URL(url).host || url : "Polling endpoint");

/**
 * Names endpoints by their id. A deleted one has nothing but its id.
 * @param {Endpoint[]} endpoints
 */
export function endpointNames(endpoints) {
  const names = new Map(endpoints.map((endpoint) => [endpoint.id, endpointName(endpoint)]));
  return (/** @type {string} */ id) => names.get(id) ?? id;
}

/**
 * The rate counts settled deliveries only, so it can be 100% while the receiver is down. Hence the
 * note of those that are retrying.
 * @param {Stats} stats
 */
export const successRate = ({ success_rate, counts }) => [
  h("strong", "", success_rate === null ? "–" : percent(success_rate)),
  counts.retrying > 0 && h("span", "caveat warn", `${number(counts.retrying)} still retrying`),
];

/**
 * A bar divided among the statuses of an endpoint's latest deliveries.
 * @param {Stats} stats
 */
export function outcomeShares({ counts }) {
  const statuses = /** @type {const} */ (["delivered", "pending", "retrying", "failed"]);
  const shares = statuses
    .filter((status) => counts[status] > 0)
    .map((status) => {
      const share = h("i", { class: TONES[status], title: `${counts[status]} ${status}` });
      share.style.flexGrow = `${counts[status]}`;
      return share;
    });
  return h("span", "shares", shares);
}
