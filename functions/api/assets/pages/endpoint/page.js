// One endpoint: how it stands, how it has been doing, and its tabs.

import { askPause, resumeButton } from "../../actions/endpoint.js";
import { askBackfill, askReplay } from "../../actions/replay.js";
import { askTest } from "../../actions/test-send.js";
import { read, readPage } from "../../api/client.js";
import { mayWrite } from "../../api/session.js";
import { href } from "../../shell/address.js";
import { button, linkButton } from "../../ui/buttons.js";
import { h } from "../../ui/dom.js";
import { toolbar } from "../../ui/filters.js";
import { capitalized } from "../../ui/format.js";
import { pageHeader, switcher } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { healthBanner, missedNotice } from "../../webhooks/health.js";
import { isPolled } from "../../webhooks/modes.js";
import { endpointName, modeBadge, statusBadge } from "../../webhooks/status.js";
import { backlogCard, mayHaveBacklog } from "./backlog.js";
import { attemptsTab, deliveriesTab } from "./history.js";
import { performance } from "./performance.js";
import { pollingTab } from "./polling.js";
import { replaysTab } from "./replays.js";
import { settingsTab } from "./settings.js";

/**
 * @param {Visit} visit
 * @param {string} id
 */
export async function endpointPage(visit, id) {
  const { query, signal } = visit;
  /** @returns {Promise<Endpoint>} */
  const readEndpoint = () => read(`webhooks/${id}`, { verbatim: ["match"], signal });
  let endpoint = await readEndpoint();
  const load = async () => {
    endpoint = await readEndpoint();
    return standing(endpoint, signal);
  };

  /** @type {[string, EndpointTab][]} */
  const tabs = [
    ["deliveries", deliveriesTab],
    isPolled(endpoint) ? ["polling", pollingTab] : ["attempts", attemptsTab],
    ["replays", replaysTab],
    ["settings", settingsTab],
  ];
  const [chosen, show] = tabs.find(([name]) => name === query.tab) ?? tabs[0];
  const [head, figures, { tools, body }] = await Promise.all([
    standing(endpoint, signal).then((first) => live({ signal, first, load, render: heading })),
    performance(id, signal, chosen === "attempts"),
    show(visit, () => endpoint),
  ]);
  const links = switcher(
    "tabs",
    "Endpoint",
    tabs.map(([tab]) => [capitalized(tab), href(`/endpoints/${id}`, { tab }), tab === chosen]),
  );
  return [head, figures, toolbar(links, tools), body];
}

/**
 * @param {Endpoint} endpoint
 * @param {AbortSignal} signal
 * @returns {Promise<{endpoint: Endpoint, lastFailure?: Attempt, backlog?: Backlog}>}
 */
async function standing(endpoint, signal) {
  const path = `webhooks/${endpoint.id}`;
  const query = { status: "failed", limit: 1 };
  const [failures, backlog] = await Promise.all([
    endpoint.failing_since ? readPage(`${path}/attempts`, { query, signal }) : undefined,
    mayHaveBacklog(endpoint) ? read(`${path}/backlog`, { signal }) : undefined,
  ]);
  return { endpoint, lastFailure: failures?.data[0], backlog };
}

/** @param {Awaited<ReturnType<typeof standing>>} standing */
function heading({ endpoint, lastFailure, backlog }) {
  const { id, status, url, missed_since: since } = endpoint;
  const actions = mayWrite() && [
    !isPolled(endpoint) && button("Send test", () => askTest(endpoint), { icon: "send" }),
    status === "paused"
      ? resumeButton(endpoint, "Resume", { icon: "play" })
      : [
          button("Replay", () => askReplay(id, { since }), { icon: "replay" }),
          button("Backfill", () => askBackfill(id, {}), { icon: "inbox" }),
          button("Pause", () => askPause(endpoint), { icon: "pause" }),
        ],
    linkButton("Edit", href(`/endpoints/${id}/edit`), { icon: "edit" }),
  ];
  return [
    pageHeader({
      trail: [["Endpoints", href("/endpoints")]],
      title: endpointName(endpoint),
      badge: [statusBadge(status), modeBadge(endpoint)],
      subtitle: url && h("code", "", url),
      actions,
    }),
    status === "active" ? missedNotice(endpoint) : healthBanner(endpoint, lastFailure),
    backlog && backlogCard(endpoint, backlog),
  ];
}
