// The catalogue of event types: a list to search, and the chosen one beside it.

import { readAll } from "../api/client.js";
import { isOperator } from "../api/session.js";
import { href, hrefHere, rewrite } from "../shell/address.js";
import { linkButton } from "../ui/buttons.js";
import { jsonCard } from "../ui/code.js";
import { fill, h } from "../ui/dom.js";
import { emptyState } from "../ui/feedback.js";
import { badge, pageHeader } from "../ui/layout.js";
import { searchAmong } from "../ui/search.js";
import { nearest } from "../webhooks/spelling.js";

/** @param {Visit} visit */
export async function eventTypesPage({ query, signal }) {
  /** @type {EventType[]} */
  const types = await readAll("event-types", { verbatim: ["schema", "example"], signal });
  types.sort((a, b) => a.type.localeCompare(b.type));
  const header = pageHeader({ title: "Event types", subtitle: "What endpoints can subscribe to." });
  if (types.length === 0 && !query.type) return [header, h("div", "card", emptyCatalogue())];

  const chosen = query.type ? types.find(({ type }) => type === query.type) : types[0];
  const detail = h("div", "stack", chosen ? describe(chosen) : unknown(query.type ?? "", types));

  /**
   * Swaps the detail in place, so that the list keeps its filter and its scroll position.
   * @param {EventType} eventType
   */
  function entry(eventType) {
    const { type, description } = eventType;
    /** @param {MouseEvent} event */
    const onclick = (event) => {
      event.preventDefault();
      rewrite(link.href);
      for (const each of links) each.ariaCurrent = each === link ? "true" : null;
      fill(detail, describe(eventType));
      detail.firstElementChild?.scrollIntoView({ block: "nearest" });
    };
    const link = h(
      "a",
      {
        class: "row-link",
        href: hrefHere({ type }),
        "aria-current": eventType === chosen && "true",
        onclick,
      },
      h("code", "", type),
      eventType.archived && badge("quiet", "Archived"),
      eventType.deprecated && badge("quiet", "Deprecated"),
      h("span", "subtitle", description),
    );
    return link;
  }

  /** @type {HTMLAnchorElement[]} */
  const links = types.map(entry);
  const { box, none } = searchAmong("Filter", links);
  const list = h("nav", { "aria-label": "Event types" }, links, none);
  return [header, h("div", "catalogue", h("div", "card", box, list), detail)];
}

/** @param {EventType} eventType */
const describe = ({ type, description, schema, example }) => [
  h(
    "div",
    "card padded about",
    h("div", "", h("h2", "mono", type), h("p", "muted", description ?? "It has no description.")),
    linkButton("Recent events", href("/events", { type }), { kind: "small" }),
  ),
  example && jsonCard("Example", example),
  schema && jsonCard("Schema", schema),
];

/**
 * @param {string} type
 * @param {EventType[]} types
 */
function unknown(type, types) {
  const guess = nearest(
    type,
    types.map((each) => each.type),
  );
  const explanation = guess
    ? ["Did you mean ", h("a", { href: hrefHere({ type: guess }) }, guess), "?"]
    : "Events of such a type can be published and subscribed to all the same.";
  const events = linkButton("Look for its events", href("/events", { type }));
  return h(
    "div",
    "card",
    emptyState("search", `“${type}” is not in the catalogue`, explanation, events),
  );
}

const emptyCatalogue = () =>
  emptyState("book", "No event types are described", [
    "Endpoints can subscribe to any type all the same. ",
    isOperator() && ["Describe one with ", h("code", "", "PUT /v1/event-types/{type}"), "."],
  ]);
