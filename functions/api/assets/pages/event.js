// One event, and what became of it at each endpoint.

import { read, readAll, write } from "../api/client.js";
import { isOperator } from "../api/session.js";
import { deliveryHref, href } from "../shell/address.js";
import { button, copyable } from "../ui/buttons.js";
import { jsonCard } from "../ui/code.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { emptyState, toast } from "../ui/feedback.js";
import { clock } from "../ui/format.js";
import { card, facts, pageHeader } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { rowLink, table } from "../ui/table.js";
import { DELIVERY } from "../webhooks/columns.js";
import { endpointNames } from "../webhooks/status.js";
import { tagLinks } from "./events.js";

/**
 * @param {import("../shell/routes.js").Visit} visit
 * @param {string} id
 */
export async function eventPage({ signal }, id) {
  const nameOf = endpointNames(await readAll("webhooks", { signal }));
  /** @type {import("../webhooks/columns.js").DeliveryColumn[]} */
  const columns = [
    [
      "Endpoint",
      (delivery) => rowLink(deliveryHref(delivery), nameOf(delivery.webhook_id)),
      "lead",
    ],
    DELIVERY.status,
    DELIVERY.attempts,
    DELIVERY.response,
  ];

  /** @param {EventDetail} event */
  const render = (event) => [
    pageHeader({
      trail: [["Events", href("/events")]],
      title: event.type,
      subtitle: copyable("event id", id),
      actions:
        isOperator() &&
        !event.payload_erased &&
        button("Erase payload", () => askErase(id), { icon: "trash", kind: "danger" }),
    }),
    h(
      "div",
      "card",
      event.deliveries.length > 0 ? table(columns, event.deliveries) : undelivered(event),
    ),
    h(
      "div",
      "columns",
      event.payload_erased
        ? card("Data", null, h("p", "padded muted", "The payload has been erased."))
        : jsonCard("Data", event.data ?? "null"),
      card("Details", null, details(event)),
    ),
  ];

  return live({ signal, render, load: () => read(`events/${id}`, { verbatim: ["data"], signal }) });
}

/** @param {PublishedEvent} event */
const undelivered = ({ delivery_count }) =>
  emptyState(
    "inbox",
    "No deliveries",
    delivery_count === 0
      ? "When this was published, no endpoint subscribed to its type, or their content filters left it out."
      : "Its deliveries have expired, or their endpoints were deleted.",
  );

/** @param {PublishedEvent} event */
const details = ({ timestamp, created_at, tags, envelope }) =>
  facts([
    ["Occurred", h("code", "", timestamp)],
    ["Accepted", clock(created_at)],
    ["Tags", tags.length > 0 ? tagLinks(tags) : "None"],
    ["Request body", envelope ? "Type, timestamp and data" : "The data alone"],
  ]);

/** @param {string} id */
function askErase(id) {
  ask("Erase this payload?", {
    body: h(
      "p",
      "",
      "The event's data and the response bodies logged for it are removed for good, and deliveries that are still waiting fail. This cannot be undone.",
    ),
    submit: "Erase payload",
    danger: true,
    action: async () => {
      await write("DELETE", `events/${id}/payload`);
      toast("Payload erased");
    },
  });
}
