import { ApiError } from "../api/client.js";
import { choosesOrganization, isOperator, session } from "../api/session.js";
import { go, href } from "../shell/address.js";
import { h } from "../ui/dom.js";
import { emptyState } from "../ui/feedback.js";
import { field, form, input } from "../ui/form.js";
import { clock } from "../ui/format.js";
import { pageHeader } from "../ui/layout.js";
import { pagedTable, rowLink } from "../ui/table.js";

/** @type {import("../ui/table.js").Column<Organization>[]} */
const COLUMNS = [
  [
    "Organization",
    ({ id, name }) =>
      rowLink(href("/endpoints", { org: id }), name ?? id, name && h("code", "", id)),
    "lead",
  ],
  [
    "",
    ({ id, receives_operations }) => [
      id === session.organization && h("span", "badge info", "Current"),
      receives_operations && h("span", "badge quiet", "Receives operational events"),
    ],
    "state",
  ],
  ["Policy", ({ policy }) => h("span", "chip", policy.preset)],
  ["Created", ({ created_at }) => clock(created_at), "end"],
];

/**
 * The organization switcher. Only the operator may list them; other keys name one.
 * @param {import("../shell/routes.js").Visit} visit
 */
export async function organizationsPage({ signal }) {
  if (!choosesOrganization()) {
    throw new ApiError(403, { message: "This key belongs to one organization." });
  }
  const byId = form({
    body: field("Organization id", input("org", "", { class: "mono", required: true })),
    submit: "Open",
    action: ({ org }) => go(href("/endpoints", { org })),
  });
  byId.className = "inline-form";
  const empty = () =>
    emptyState("inbox", "No organizations yet", [
      "Each customer is an organization. Make the first with ",
      h("code", "", "PUT /v1/organizations/default"),
      ".",
    ]);
  return [
    pageHeader({ title: "Organizations", subtitle: "Choose whose webhooks to look at." }),
    byId,
    isOperator() && (await pagedTable({ path: "organizations", signal, columns: COLUMNS, empty })),
  ];
}
