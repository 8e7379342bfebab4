import { ApiError } from "../api/client.js";
import { go, href } from "../shell/address.js";
import { linkButton } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { emptyState, notice } from "../ui/feedback.js";
import { field, form, input } from "../ui/form.js";
import { count } from "../ui/format.js";
import { chips, pageHeader } from "../ui/layout.js";
import { pagedTable, rowLink } from "../ui/table.js";
import { timeCell } from "../webhooks/columns.js";

/** @param {string[]} tags */
export const tagLinks = (tags) => chips(tags, (tag) => href("/events", { tag }));

/** @type {import("../ui/table.js").Column<PublishedEvent>[]} */
const COLUMNS = [
  ["Event", ({ id, type }) => rowLink(href(`/events/${id}`), type, h("code", "", id)), "lead"],
  ["Tags", ({ tags }) => tags.length > 0 && tagLinks(tags), "share"],
  [
    "Sent to",
    ({ delivery_count: sent }) =>
      sent > 0 ? count(sent, "endpoint") : h("span", "muted", "No endpoint"),
    "state",
  ],
  ["Time", ({ created_at }) => timeCell(created_at), "end"],
];

/** @param {import("../shell/routes.js").Visit} visit */
export async function eventsPage({ query: { type, tag }, signal }) {
  const filtered = Boolean(type || tag);
  const search = form({
    body: [
      field("Type", input("type", type, { class: "mono", placeholder: "order.created" })),
      field("Tag", input("tag", tag, { class: "mono", placeholder: "order-1234" })),
    ],
    submit: "Search",
    cancel: filtered && linkButton("Clear", href("/events")),
    action: (values) => go(href("/events", values)),
  });
  search.className = "inline-form";
  const empty = () =>
    filtered
      ? emptyState(
          "search",
          "No such events",
          "Types and tags must match exactly, and events are kept only for a time.",
        )
      : emptyState(
          "inbox",
          "No events yet",
          "Each event appears here, whether or not an endpoint subscribes to it.",
        );
  const list = pagedTable({
    path: "events",
    query: { type, tag },
    signal,
    columns: COLUMNS,
    empty,
  });
  return [
    pageHeader({ title: "Events", subtitle: "Everything published to this organization." }),
    search,
    await list.catch(complaint),
  ];
}

/**
 * A search that the API refuses leaves the form in place, to be corrected.
 * @param {unknown} error
 */
function complaint(error) {
  if (error instanceof ApiError && error.status === 422) return notice("bad", error.message);
  throw error;
}
