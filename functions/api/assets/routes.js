// Which page each path shows. Loading a page only reads, so following a link changes nothing.

import { ApiError } from "./api/client.js";
import {
  choosesOrganization,
  isOperator,
  mayMakeLinks,
  mayManage,
  mayWrite,
  session,
} from "./api/session.js";
import { accessPage } from "./operator/access.js";
import { defaultsPage } from "./operator/defaults.js";
import { newOrganizationPage, organizationSettingsPage } from "./operator/organization-form.js";
import { organizationsPage } from "./operator/organizations.js";
import { unhealthyPage } from "./operator/unhealthy.js";
import { auditPage } from "./pages/audit.js";
import { deadLettersPage } from "./pages/dead-letters.js";
import { deliveryPage } from "./pages/delivery.js";
import { endpointPage } from "./pages/endpoint/page.js";
import { endpointFormPage } from "./pages/endpoint-form/page.js";
import { endpointsPage } from "./pages/endpoints.js";
import { eventPage } from "./pages/event.js";
import { eventTypesPage } from "./pages/event-types.js";
import { eventsPage } from "./pages/events.js";
import { usagePage } from "./pages/usage.js";

/** @typedef {(visit: Visit, ...ids: string[]) => Promise<Content>} Loader */
/**
 * A `:id` is word characters only, so pages can put it into a request's path as it is.
 * @typedef {[path: string, page: Loader, allowed: () => boolean, tab?: string]} Route
 */

const anyone = () => true;

/** @type {Route[]} */
const ACROSS_ORGANIZATIONS = [
  ["/organizations", organizationsPage, choosesOrganization, "Organizations"],
  ["/organizations/new", newOrganizationPage, mayManage],
  ["/unhealthy", unhealthyPage, isOperator, "Unhealthy"],
  ["/all-usage", (visit) => usagePage(visit, "operator/usage"), isOperator, "Usage"],
  ["/all-audit", (visit) => auditPage(visit, "operator/audit"), isOperator, "Audit log"],
  ["/defaults", defaultsPage, isOperator, "Defaults"],
];

/** @type {Route[]} */
const WITHIN_ORGANIZATION = [
  ["/endpoints", endpointsPage, anyone, "Endpoints"],
  ["/endpoints/new", endpointFormPage, mayWrite],
  ["/endpoints/:id", endpointPage, anyone],
  ["/endpoints/:id/edit", endpointFormPage, mayWrite],
  ["/endpoints/:id/transformation", transformationPage, mayWrite],
  ["/endpoints/:id/deliveries/:id", deliveryPage, anyone],
  ["/events", eventsPage, anyone, "Events"],
  ["/events/:id", eventPage, anyone],
  ["/dead-letters", deadLettersPage, anyone, "Dead letters"],
  ["/event-types", eventTypesPage, anyone, "Event types"],
  ["/usage", (visit) => usagePage(visit, "usage"), anyone, "Usage"],
  ["/audit", (visit) => auditPage(visit, "audit"), anyone, "Audit log"],
  ["/access", accessPage, mayMakeLinks, "Access"],
  ["/organization", organizationSettingsPage, mayManage, "Organization"],
];

/** @type {Loader} */
async function transformationPage(visit, id) {
  const { editorPage } = await import("./editor.js").catch(() => {
    throw new Error("The editor could not be loaded. Reload the page.");
  });
  return editorPage(visit, id);
}

/**
 * @param {string} path
 * @returns {(visit: Visit) => Promise<Content>}
 */
export function findPage(path) {
  const routes = [...ACROSS_ORGANIZATIONS, ...(session.organization ? WITHIN_ORGANIZATION : [])];
  for (const [pattern, page, allowed] of routes) {
    const match = new RegExp(`^${pattern.replaceAll(":id", "(\\w+)")}$`).exec(path);
    if (match && allowed()) return (visit) => page(visit, ...match.slice(1));
    if (match) throw new ApiError(403, { message: "This key or link may not use this page." });
  }
  if (!session.organization) return organizationsPage;
  throw new ApiError(404, { message: "The dashboard has no such page." });
}

/** @param {string} path */
export const isAcrossOrganizations = (path) =>
  choosesOrganization() &&
  (!session.organization || ACROSS_ORGANIZATIONS.some(([pattern]) => pattern === path));

/**
 * The tabs to show above the page at `path`.
 * @param {string} path
 * @returns {[path: string, label: string][]}
 */
export const sections = (path) =>
  (isAcrossOrganizations(path) ? ACROSS_ORGANIZATIONS : WITHIN_ORGANIZATION).flatMap(
    ([to, , allowed, tab]) => (tab && allowed() ? [[to, tab]] : []),
  );
