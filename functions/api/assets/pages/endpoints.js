import { read, readAll } from "../api/client.js";
import { mayWrite } from "../api/session.js";
import { href } from "../shell/address.js";
import { linkButton } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { emptyState, errorText } from "../ui/feedback.js";
import { count, latency } from "../ui/format.js";
import { chips, pageHeader } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { rowLink, table } from "../ui/table.js";
import { endpointName, outcomeShares, statusBadge, successRate } from "../webhooks/status.js";

const SHOWN_SUBSCRIPTIONS = 2;
const WORST_FIRST = ["paused", "degraded", "active"];

/** @param {import("../shell/routes.js").Visit} visit */
export async function endpointsPage({ signal }) {
  const rateCell = rateCells(signal);
  const add = () =>
    mayWrite() &&
    linkButton("Add endpoint", href("/endpoints/new"), { icon: "plus", kind: "primary" });

  /** @type {import("../ui/table.js").Column<Endpoint>[]} */
  const columns = [
    [
      "Endpoint",
      (endpoint) =>
        rowLink(
          href(`/endpoints/${endpoint.id}`),
          endpointName(endpoint),
          h("code", "", endpoint.url),
        ),
      "lead",
    ],
    ["Health", ({ status }) => statusBadge(status), "state"],
    ["Events", subscriptions, "stretch"],
    ["Success rate", ({ id }) => rateCell(id), "stretch"],
  ];

  /** @param {Endpoint[]} endpoints */
  function render(endpoints) {
    const unwell = endpoints.filter(({ status }) => status !== "active").length;
    const health = unwell > 0 ? `${count(unwell, "needs", "need")} attention` : "all healthy";
    const some = endpoints.length > 0;
    const sorted = endpoints.toSorted(
      (a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status),
    );
    const about =
      "An endpoint is a URL that gets a signed request for each event it subscribes to.";
    return [
      pageHeader({
        title: "Endpoints",
        subtitle: some && `${count(endpoints.length, "endpoint")}, ${health}.`,
        actions: some && add(),
      }),
      h(
        "div",
        "card",
        some ? table(columns, sorted) : emptyState("send", "No endpoints yet", about, add()),
      ),
    ];
  }

  return live({ signal, load: () => readAll("webhooks", { signal }), render });
}

/** @param {Endpoint} endpoint */
function subscriptions({ events }) {
  const more = events.length - SHOWN_SUBSCRIPTIONS;
  return chips([...events.slice(0, SHOWN_SUBSCRIPTIONS), ...(more > 0 ? [`+${more}`] : [])]);
}

/**
 * Makes the cells for success rates. Each costs the server up to 1,000 reads, so it is fetched
 * once, when its row comes into view, and after the one before it.
 * @param {AbortSignal} signal
 */
function rateCells(signal) {
  /** @type {Map<string, HTMLElement>} */
  const cells = new Map();
  let queue = Promise.resolve();

  /** @param {Element} cell */
  async function measure(cell) {
    try {
      fill(cell, rate(await read(`webhooks/${cell.id}/stats`, { signal })));
    } catch (error) {
      fill(cell, h("span", { class: "muted", title: errorText(error) }, "Unavailable"));
    }
  }

  const observer = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
      observer.unobserve(target);
      queue = queue.then(() => measure(target));
    }
  });
  signal.addEventListener("abort", () => observer.disconnect());

  return (/** @type {string} */ id) => {
    const cell = cells.get(id) ?? h("div", { id, class: "rate" }, h("span", "shares"));
    if (!cells.has(id)) observer.observe(cell);
    cells.set(id, cell);
    return cell;
  };
}

/** @param {Stats} stats */
function rate(stats) {
  const { sample_size, latency_ms } = stats;
  if (sample_size === 0) return h("span", "muted", "No deliveries yet");
  const typical = latency_ms ? ` · ${latency(latency_ms.p50)}` : "";
  return [
    successRate(stats),
    h("span", "muted", count(sample_size, "delivery", "deliveries") + typical),
    outcomeShares(stats),
  ];
}
