// The tabs that list an endpoint's deliveries, attempts and replays.

import { askReplay } from "../../actions/replay.js";
import { mayWrite } from "../../api/session.js";
import { button } from "../../ui/buttons.js";
import { h } from "../../ui/dom.js";
import { emptyState } from "../../ui/feedback.js";
import { capitalized, clock, count, number } from "../../ui/format.js";
import { pagedTable } from "../../ui/table.js";
import { DELIVERY, eventCell, responseCell, timeCell } from "../../webhooks/columns.js";
import { statusBadge, statusFilter } from "../../webhooks/status.js";

/**
 * @callback Tab
 * @param {import("../../shell/routes.js").Visit} visit
 * @param {string} id The endpoint.
 * @returns {Promise<{filter?: Node, body: Node}>}
 */

/** @type {Tab} */
export async function deliveriesTab({ query: { status }, signal }, id) {
  const empty = () =>
    status
      ? emptyState("search", `No ${status} deliveries`, "Choose another status to see the rest.")
      : emptyState(
          "inbox",
          "No deliveries yet",
          "Events that this endpoint subscribes to appear here. Send a test to try the receiver now.",
        );
  const columns = Object.values(DELIVERY);
  return {
    filter: statusFilter(["pending", "retrying", "delivered", "failed"], status),
    body: await pagedTable({
      path: `webhooks/${id}/deliveries`,
      query: { status },
      signal,
      columns,
      empty,
    }),
  };
}

/** @type {Tab} */
export async function attemptsTab({ query: { status }, signal }, id) {
  /** @type {import("../../ui/table.js").Column<Attempt>[]} */
  const columns = [
    ["Event", (attempt) => eventCell({ ...attempt, webhook_id: id }), "lead"],
    ["Status", (attempt) => statusBadge(attempt.status), "state"],
    ["Trigger", ({ trigger }) => capitalized(trigger)],
    ["Response", responseCell, "stretch"],
    ["Time", ({ attempted_at }) => timeCell(attempted_at), "end"],
  ];
  const empty = () =>
    emptyState(
      "clock",
      `No ${status ?? "recent"} attempts`,
      "Each request is listed here for as long as the organization's policy keeps attempts.",
    );
  return {
    filter: statusFilter(["delivered", "failed"], status),
    body: await pagedTable({
      path: `webhooks/${id}/attempts`,
      query: { status },
      signal,
      columns,
      empty,
    }),
  };
}

/** @type {Tab} */
export async function replaysTab({ signal }, id) {
  /** @type {import("../../ui/table.js").Column<Replay>[]} */
  const columns = [
    [
      "Window",
      ({ since, until }) => [clock(since), h("span", "subtitle", "to ", clock(until))],
      "lead",
    ],
    ["Status", ({ status }) => statusBadge(status), "state"],
    ["Progress", (replay) => progress(id, replay), "stretch"],
  ];
  const empty = () =>
    emptyState(
      "replay",
      "No replays yet",
      "A replay sends again what failed within a window of time.",
    );
  const path = `webhooks/${id}/replays`;
  return { body: await pagedTable({ path, signal, columns, empty, everyMs: 3_000 }) };
}

/**
 * @param {string} endpointId
 * @param {Replay} replay
 */
function progress(endpointId, { status, queued, skipped, reason, next_since, until }) {
  if (reason) return "Nothing was sent, because the endpoint was paused.";
  const goOn = () => askReplay(endpointId, { since: next_since, until, title: "Replay the rest" });
  return h(
    "div",
    "actions",
    status !== "finished" && h("progress", { "aria-label": "Replaying" }),
    h("strong", "", `${count(queued, "event")} queued`),
    h("span", "muted", `${number(skipped)} skipped`),
    next_since && [
      h("span", "", "More remain from ", clock(next_since)),
      mayWrite() && button("Replay the rest", goOn, { kind: "small" }),
    ],
  );
}
