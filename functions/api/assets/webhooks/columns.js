// The columns that the tables of deliveries and attempts share.

import { deliveryHref } from "../shell/address.js";
import { h } from "../ui/dom.js";
import { clock, latency, relative } from "../ui/format.js";
import { rowLink } from "../ui/table.js";
import { DELIVERY_FAILURES } from "./diagnosis.js";
import { attemptMeter, nextAttempt, outcomeBadge, statusBadge } from "./status.js";

/** @param {{webhook_id: string, event_id: string, event_type: string}} row */
export const eventCell = (row) =>
  rowLink(deliveryHref(row), row.event_type, h("code", "", row.event_id));

/** @param {Outcome} outcome */
export const responseCell = (outcome) =>
  h(
    "span",
    "response",
    outcomeBadge(outcome),
    h("span", "muted", latency(outcome.response_duration_ms)),
    outcome.response_body && h("code", "excerpt", outcome.response_body.slice(0, 120)),
  );

/** @param {string} time */
export const timeCell = (time) => [clock(time), h("span", "subtitle wide-only", relative(time))];

/**
 * @param {(id: string) => Endpoint | undefined} endpointOf
 * @returns {Column<Delivery>}
 */
export const statusColumn = (endpointOf) => [
  "Status",
  (delivery) => {
    const { status, failure_reason, webhook_id } = delivery;
    const next = status === "retrying" && nextAttempt(delivery, endpointOf(webhook_id));
    return [
      statusBadge(status),
      next && h("span", "subtitle", "next: ", next),
      failure_reason && h("span", "subtitle", DELIVERY_FAILURES[failure_reason].label),
    ];
  },
  "state",
];

/** @type {Record<"event" | "attempts" | "response" | "time", Column<Delivery>>} */
export const DELIVERY = {
  event: ["Event", eventCell, "lead"],
  attempts: ["Attempts", attemptMeter],
  response: [
    "Last response",
    ({ last_response, attempts_total }) =>
      last_response
        ? responseCell(last_response)
        : h("span", "muted", attempts_total > 0 ? "None yet" : "Not attempted"),
    "stretch",
  ],
  time: ["Time", ({ created_at }) => timeCell(created_at), "end"],
};
