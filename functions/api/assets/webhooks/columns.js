// The columns that the tables of deliveries and attempts share.

import { deliveryHref } from "../shell/address.js";
import { h } from "../ui/dom.js";
import { clock, latency, relative } from "../ui/format.js";
import { rowLink } from "../ui/table.js";
import { DELIVERY_FAILURES } from "./diagnosis.js";
import { attemptMeter, outcomeBadge, statusBadge } from "./status.js";

/** @typedef {import("../ui/table.js").Column<Delivery>} DeliveryColumn */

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

/** @type {Record<"event" | "status" | "attempts" | "response" | "time", DeliveryColumn>} */
export const DELIVERY = {
  event: ["Event", eventCell, "lead"],
  status: [
    "Status",
    ({ status, next_attempt_at, failure_reason }) => [
      statusBadge(status),
      status === "retrying" &&
        next_attempt_at &&
        h("span", "subtitle", "next ", relative(next_attempt_at)),
      failure_reason && h("span", "subtitle", DELIVERY_FAILURES[failure_reason].label),
    ],
    "state",
  ],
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
