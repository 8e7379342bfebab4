// The catalogue of event types: a list to search, and the chosen one beside it.

import { readAll } from "../api/client.js";
import { isOperator } from "../api/session.js";
import { href, hrefHere } from "../shell/address.js";
import { linkButton } from "../ui/buttons.js";
import { jsonCard } from "../ui/code.js";
import { fill, h } from "../ui/dom.js";
import { emptyState } from "../ui/feedback.js";
import { input } from "../ui/form.js";
import { pageHeader } from "../ui/layout.js";

/** @param {import("../shell/routes.js").Visit} visit */
export async function eventTypesPage({ query, signal }) {
  /** @type {EventType[]} */
  const types = await readAll("event-types", { verbatim: ["schema", "example"], signal });
  types.sort((a, b) => a.type.localeCompare(b.type));
  const header = pageHeader({ title: "Event types", subtitle: "What endpoints can subscribe to." });
  if (types.length === 0) return [header, h("div", "card", emptyCatalogue())];

  const chosen = types.find(({ type }) => type === query.type) ?? types[0];
  const list = h("nav", { "aria-label": "Event types" });
  const detail = h("div", "stack", describe(chosen));
  const search = input("search", "", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
  });

  /**
   * Swaps the detail in place, so that the list keeps its filter and its scroll position.
   * @param {EventType} eventType
   */
  function entry(eventType) {
    const { type, description } = eventType;
    /** @param {MouseEvent} event */
    const onclick = (event) => {
      event.preventDefault();
      history.replaceState(null, "", link.href);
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
      eventType.archived && h("span", "badge quiet", "Archived"),
      eventType.deprecated && h("span", "badge quiet", "Deprecated"),
      h("span", "subtitle", description),
    );
    return link;
  }

  /** @type {HTMLAnchorElement[]} */
  const links = types.map(entry);
  fill(list, links);
  search.addEventListener("input", () => {
    const wanted = search.value.trim().toLowerCase();
    const found = links.filter((link) => link.textContent?.toLowerCase().includes(wanted));
    fill(list, found.length > 0 ? found : h("p", "padded muted", "No type matches."));
  });
  return [header, h("div", "catalogue", h("div", "card", search, list), detail)];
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

const emptyCatalogue = () =>
  emptyState("book", "No event types are described", [
    "Endpoints can subscribe to any type all the same. ",
    isOperator() && ["Describe one with ", h("code", "", "PUT /v1/event-types/{type}"), "."],
  ]);
