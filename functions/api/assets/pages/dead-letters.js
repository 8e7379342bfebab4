import { askRedeliverDeadLetters, redeliverButton } from "../actions/redeliver.js";
import { readAll } from "../api/client.js";
import { mayWrite } from "../api/session.js";
import { go, href } from "../shell/address.js";
import { button, linkButton } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { emptyState } from "../ui/feedback.js";
import { select } from "../ui/form.js";
import { pageHeader } from "../ui/layout.js";
import { pagedTable } from "../ui/table.js";
import { DELIVERY, timeCell } from "../webhooks/columns.js";
import { DELIVERY_FAILURES } from "../webhooks/diagnosis.js";
import { endpointName, endpointNames } from "../webhooks/status.js";

/** @param {import("../shell/routes.js").Visit} visit */
export async function deadLettersPage({ query: { webhook_id }, signal }) {
  /** @type {Endpoint[]} */
  const endpoints = await readAll("webhooks", { signal });
  const nameOf = endpointNames(endpoints);

  /** @type {[string, string][]} */
  const named = endpoints.map((endpoint) => [endpoint.id, endpointName(endpoint)]);
  const filter = select("webhook_id", [["", "All endpoints"], ...named], webhook_id);
  filter.ariaLabel = "Endpoint";
  filter.addEventListener("change", () => go(href("/dead-letters", { webhook_id: filter.value })));

  const whose = webhook_id ? nameOf(webhook_id) : "any endpoint";
  const redeliverAll = button(
    "Redeliver the last day",
    () => askRedeliverDeadLetters(webhook_id, whose, signal),
    { icon: "replay", kind: "primary" },
  );

  /** @param {Delivery} delivery */
  const wayBack = (delivery) =>
    endpoints.some(({ id, status }) => id === delivery.webhook_id && status === "paused")
      ? linkButton("Resume first", href(`/endpoints/${delivery.webhook_id}`), { kind: "small" })
      : redeliverButton(delivery, "small");

  /** @type {import("../webhooks/columns.js").DeliveryColumn[]} */
  const columns = [
    DELIVERY.event,
    [
      "Endpoint",
      ({ webhook_id, failure_reason }) => [
        h("span", "name", nameOf(webhook_id)),
        failure_reason && h("span", "subtitle", DELIVERY_FAILURES[failure_reason].label),
      ],
    ],
    DELIVERY.response,
    ["Failed", ({ settled_at }) => settled_at && timeCell(settled_at), "end"],
    ["", (delivery) => mayWrite() && wayBack(delivery), "state end"],
  ];
  const empty = () =>
    emptyState(
      "check",
      "No dead letters",
      "Deliveries that fail for good wait here to be sent again.",
    );

  return [
    pageHeader({
      title: "Dead letters",
      subtitle: "Deliveries that will not be tried again unless you ask.",
      actions: [filter, mayWrite() && redeliverAll],
    }),
    await pagedTable({ path: "dead-letters", query: { webhook_id }, signal, columns, empty }),
  ];
}
