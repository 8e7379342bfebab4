// The tabs that list an endpoint's deliveries and attempts.

import { emptyState } from "../../ui/feedback.js";
import { filterChip, timeFilter } from "../../ui/filters.js";
import { capitalized } from "../../ui/format.js";
import { pagedList } from "../../ui/list.js";
import {
  DELIVERY,
  eventCell,
  responseCell,
  statusColumn,
  timeCell,
} from "../../webhooks/columns.js";
import { statusBadge, statusFilter } from "../../webhooks/status.js";

/** @type {EndpointTab} */
export async function deliveriesTab({ query: { status, since, until }, signal }, endpoint) {
  const empty = () =>
    status
      ? emptyState("search", `No ${status} deliveries`, "Choose another status to see the rest.")
      : emptyState(
          "inbox",
          "No deliveries yet",
          "Events that this endpoint subscribes to appear here.",
        );
  const { event, attempts, response, time } = DELIVERY;
  const columns = [event, statusColumn(endpoint), attempts, response, time];
  const path = `webhooks/${endpoint().id}/deliveries`;
  return {
    tools: [timeFilter(), statusFilter(["pending", "retrying", "delivered", "failed"], status)],
    body: await pagedList({ path, query: { status, since, until }, signal, columns, empty }),
  };
}

/** @type {EndpointTab} */
export async function attemptsTab({ query: { status, trigger, since, until }, signal }, endpoint) {
  const { id } = endpoint();
  /** @type {Column<Attempt>[]} */
  const columns = [
    ["Event", (attempt) => eventCell({ ...attempt, webhook_id: id }), "lead"],
    ["Status", (attempt) => statusBadge(attempt.status), "state"],
    [
      "Trigger",
      ({ trigger, batch_size }) =>
        capitalized(trigger) + (batch_size ? `, batch of ${batch_size}` : ""),
    ],
    ["Response", responseCell, "stretch"],
    ["Time", ({ attempted_at }) => timeCell(attempted_at), "end"],
  ];
  const empty = () =>
    emptyState(
      "clock",
      `No ${status ?? "recent"} attempts`,
      "Each request is listed here for as long as the organization's policy keeps attempts.",
    );
  const query = { status, trigger, after: since, before: until };
  return {
    tools: [
      trigger && filterChip("trigger", capitalized(trigger)),
      timeFilter(),
      statusFilter(["delivered", "failed"], status),
    ],
    body: await pagedList({ path: `webhooks/${id}/attempts`, query, signal, columns, empty }),
  };
}
