// An endpoint's replays and backfills, and what came of each.

import { askBackfill, askReplay } from "../../actions/replay.js";
import { mayWrite } from "../../api/session.js";
import { href } from "../../shell/address.js";
import { button } from "../../ui/buttons.js";
import { h } from "../../ui/dom.js";
import { emptyState } from "../../ui/feedback.js";
import { timeFilter } from "../../ui/filters.js";
import { capitalized, clock, count, number, shifted } from "../../ui/format.js";
import { badge } from "../../ui/layout.js";
import { pagedList } from "../../ui/list.js";
import { timeCell } from "../../webhooks/columns.js";

/** @type {EndpointTab} */
export async function replaysTab({ query: { until }, signal }, endpoint) {
  const { id } = endpoint();
  /** @type {Column<Replay>[]} */
  const columns = [
    [
      "Window",
      ({ kind, since, until }) => [
        h("strong", "", capitalized(kind)),
        h("span", "subtitle", clock(since), " to ", clock(until)),
      ],
      "lead",
    ],
    ["Status", verdict, "state"],
    ["Result", (replay) => [result(id, replay), remainder(id, replay)], "stretch broad"],
    ["Started", ({ created_at }) => timeCell(created_at), "end"],
  ];
  const empty = () =>
    emptyState(
      "replay",
      "No replays yet",
      "A replay sends again what failed within a window of time.",
    );
  /** @param {Replay} replay */
  const keep = ({ dry_run, created_at }) =>
    !dry_run && !(Date.parse(created_at) > Date.parse(until ?? ""));
  const path = `webhooks/${id}/replays`;
  return {
    tools: timeFilter(),
    body: await pagedList({ path, signal, columns, empty, keep, everyMs: 3_000 }),
  };
}

/**
 * The API's `finished` only says that the attempts are queued.
 * @param {Replay} replay
 */
function verdict({ status, reason, queued, delivered, failed }) {
  if (reason) return badge("warn", "Interrupted");
  if (status !== "finished" || delivered + failed < queued) return badge("info", "Sending");
  if (queued === 0) return badge("quiet", "Nothing to send");
  if (failed === 0) return badge("good", "Delivered");
  return delivered === 0 ? badge("bad", "Failed") : badge("warn", "Partly failed");
}

/**
 * @param {string} id The endpoint.
 * @param {Replay} replay
 */
function result(id, { kind, since, until, created_at, queued, skipped, delivered, failed }) {
  const where =
    kind === "replay"
      ? { tab: "attempts", trigger: "replay", since: shifted(created_at, -1) }
      : { since, until };
  /** @type {(status: string, text: string) => Content} */
  const link = (status, text) =>
    h("a", { href: href(`/endpoints/${id}`, { ...where, status }) }, text);
  return h(
    "div",
    "tally",
    h("strong", "", `${count(queued, "event")} queued`),
    delivered > 0 && link("delivered", `${number(delivered)} delivered`),
    failed > 0 && link("failed", `${number(failed)} failed${kind === "replay" ? " again" : ""}`),
    skipped > 0 && h("span", "muted", `${number(skipped)} skipped`),
  );
}

/**
 * @param {string} id The endpoint.
 * @param {Replay} replay
 */
function remainder(id, { kind, status, reason, reached, next_since, until }) {
  if (status !== "finished")
    return reached && h("span", "subtitle", "Has reached ", clock(reached));
  if (!reason && !next_since) return null;
  const title = `${capitalized(kind)} the rest`;
  const goOn = () =>
    (kind === "replay" ? askReplay : askBackfill)(id, { since: next_since, until, title });
  return h(
    "div",
    "tally",
    h(
      "span",
      "muted",
      reason && "A pause stopped it. ",
      next_since && ["More remain from ", clock(next_since), "."],
    ),
    next_since && mayWrite() && button(title, goOn, { kind: "small" }),
  );
}
