// Which page each path shows. Loading a page only reads, so following a link changes nothing.

import { ApiError } from "../api/client.js";
import { session } from "../api/session.js";
import { deadLettersPage } from "../pages/dead-letters.js";
import { deliveryPage } from "../pages/delivery.js";
import { endpointPage } from "../pages/endpoint/page.js";
import { endpointFormPage } from "../pages/endpoint-form/page.js";
import { endpointsPage } from "../pages/endpoints.js";
import { eventPage } from "../pages/event.js";
import { eventTypesPage } from "../pages/event-types.js";
import { eventsPage } from "../pages/events.js";
import { organizationsPage } from "../pages/organizations.js";
import { unhealthyPage } from "../pages/unhealthy.js";

/**
 * @typedef {object} Visit
 * @property {Record<string, string | undefined>} query
 * @property {AbortSignal} signal Aborts when the page is left.
 */
/** @typedef {Promise<import("../ui/dom.js").Content>} Shown */
/** @typedef {[RegExp, (visit: Visit, ...ids: string[]) => Shown][]} Routes */

/** @type {Routes} */
const ACROSS_ORGANIZATIONS = [
  [/^\/organizations$/, organizationsPage],
  [/^\/unhealthy$/, unhealthyPage],
];

/**
 * Ids are word characters only, so pages can put them into a request's path as they are.
 * @type {Routes}
 */
const WITHIN_ORGANIZATION = [
  [/^\/endpoints$/, endpointsPage],
  [/^\/endpoints\/new$/, endpointFormPage],
  [/^\/endpoints\/(\w+)$/, endpointPage],
  [/^\/endpoints\/(\w+)\/edit$/, endpointFormPage],
  [/^\/endpoints\/(\w+)\/deliveries\/(\w+)$/, deliveryPage],
  [/^\/events$/, eventsPage],
  [/^\/events\/(\w+)$/, eventPage],
  [/^\/dead-letters$/, deadLettersPage],
  [/^\/event-types$/, eventTypesPage],
];

/**
 * @param {string} path
 * @returns {(visit: Visit) => Shown}
 */
export function findRoute(path) {
  const routes = [...ACROSS_ORGANIZATIONS, ...(session.organization ? WITHIN_ORGANIZATION : [])];
  for (const [pattern, page] of routes) {
    const match = pattern.exec(path);
    if (match) return (visit) => page(visit, ...match.slice(1));
  }
  if (!session.organization) return organizationsPage;
  throw new ApiError(404, { message: "The dashboard has no such page." });
}
