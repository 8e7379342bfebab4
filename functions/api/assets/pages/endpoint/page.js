// One endpoint: how it stands, how it has been doing, and its tabs.

import { askPause, resumeButton } from "../../actions/endpoint.js";
import { askReplay } from "../../actions/replay.js";
import { askTest } from "../../actions/test-send.js";
import { read, readPage } from "../../api/client.js";
import { mayWrite } from "../../api/session.js";
import { href } from "../../shell/address.js";
import { button, linkButton } from "../../ui/buttons.js";
import { h } from "../../ui/dom.js";
import { capitalized } from "../../ui/format.js";
import { pageHeader, switcher } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { healthBanner } from "../../webhooks/health.js";
import { endpointName, statusBadge } from "../../webhooks/status.js";
import { attemptsTab, deliveriesTab, replaysTab } from "./history.js";
import { performance } from "./performance.js";
import { settingsTab } from "./settings.js";

const TABS = new Map([
  ["deliveries", deliveriesTab],
  ["attempts", attemptsTab],
  ["replays", replaysTab],
  ["settings", settingsTab],
]);

/**
 * @param {import("../../shell/routes.js").Visit} visit
 * @param {string} id
 */
export async function endpointPage(visit, id) {
  const { query, signal } = visit;
  const chosen = TABS.get(query.tab ?? "") ?? deliveriesTab;
  const [head, figures, { filter, body }] = await Promise.all([
    live({ signal, load: () => standing(id, signal), render: heading }),
    performance(id, signal),
    chosen(visit, id),
  ]);
  const tabs = switcher(
    "tabs",
    "Endpoint",
    [...TABS].map(([tab, show]) => [
      capitalized(tab),
      href(`/endpoints/${id}`, { tab }),
      show === chosen,
    ]),
  );
  return [head, figures, h("div", "tab-bar", tabs, filter), body];
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @returns {Promise<{endpoint: Endpoint, lastFailure?: Attempt}>}
 */
async function standing(id, signal) {
  const endpoint = await read(`webhooks/${id}`, { signal });
  if (!endpoint.failing_since) return { endpoint };
  const query = { status: "failed", limit: 1 };
  const { data } = await readPage(`webhooks/${id}/attempts`, { query, signal });
  return { endpoint, lastFailure: data[0] };
}

/** @param {Awaited<ReturnType<typeof standing>>} standing */
function heading({ endpoint, lastFailure }) {
  const { id, status, url } = endpoint;
  const actions = mayWrite() && [
    button("Send test", () => askTest(endpoint), { icon: "send" }),
    status !== "paused" && button("Replay", () => askReplay(id), { icon: "replay" }),
    status === "paused"
      ? resumeButton(endpoint, "Resume", { icon: "play" })
      : button("Pause", () => askPause(endpoint), { icon: "pause" }),
    linkButton("Edit", href(`/endpoints/${id}/edit`), { icon: "edit" }),
  ];
  return [
    pageHeader({
      trail: [["Endpoints", href("/endpoints")]],
      title: endpointName(endpoint),
      badge: statusBadge(status),
      subtitle: h("code", "", url),
      actions,
    }),
    status !== "active" && healthBanner(endpoint, lastFailure),
  ];
}
