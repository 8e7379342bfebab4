// Requests to the API. Paths are relative to the page, because the public base may have a path.

import { parseKeeping, parts, stringifyKeeping } from "./json-text.js";
import { choosesOrganization, session } from "./session.js";

/** @typedef {Record<string, string | number | null | undefined>} Query */
/**
 * @typedef {object} Options
 * @property {Query} [query] Empty values are left out.
 * @property {string[]} [verbatim] Fields that are `JsonText` and must not be parsed.
 * @property {AbortSignal} [signal]
 */

/** Emits `changed` after each successful write, and `refused` when the key is not accepted. */
export const apiEvents = new EventTarget();

export class ApiError extends Error {
  /**
   * @param {number} status 0 if no answer came.
   * @param {{message: string, request_id?: string, details?: {param: string, message: string}[]}} error
   */
  constructor(status, error) {
    super(error.message);
    this.status = status;
    this.requestId = error.request_id;
    this.details = error.details ?? [];
  }
}

/** @param {Query} query */
export function queryString(query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
  return text && `?${text}`;
}

/**
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function read(path, options = {}) {
  return parseKeeping(await exchange("GET", path, options), options.verbatim ?? []);
}

/**
 * @param {string} path
 * @param {Options} [options] `verbatim` applies to each row.
 * @returns {Promise<Page<any>>}
 */
export async function readPage(path, options = {}) {
  const page = await read(path, { ...options, verbatim: ["data"] });
  const data = parts(page.data).map((row) => parseKeeping(row, options.verbatim ?? []));
  return { ...page, data };
}

/**
 * Every row of a list that is known to be short.
 * @param {string} path
 * @param {Options} [options]
 */
export async function readAll(path, options = {}) {
  const rows = [];
  let cursor = null;
  do {
    const query = { ...options.query, limit: 100, starting_after: cursor };
    const page = await readPage(path, { ...options, query });
    rows.push(...page.data);
    cursor = page.next_cursor;
  } while (cursor);
  return rows;
}

/**
 * @param {"POST" | "PATCH" | "DELETE"} method
 * @param {string} path
 * @param {Record<string, unknown>} [fields]
 * @param {string[]} [verbatim]
 * @returns {Promise<any>}
 */
export async function write(method, path, fields, verbatim = []) {
  const text = await exchange(method, path, {}, fields && stringifyKeeping(fields, verbatim));
  apiEvents.dispatchEvent(new Event("changed"));
  return text ? parseKeeping(text, verbatim) : null;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 * @param {string} [body]
 */
async function exchange(method, path, { query = {}, signal }, body) {
  const { key, organization } = session;
  const headers = new Headers({ Authorization: `Bearer ${key}` });
  if (body) headers.set("Content-Type", "application/json");
  if (organization && choosesOrganization()) headers.set("X-Organization-Id", organization);

  const response = await fetch(`v1/${path}${queryString(query)}`, {
    method,
    headers,
    body,
    signal,
    cache: "no-store",
  }).catch(() => {
    throw new ApiError(0, { message: "The server could not be reached." });
  });
  if (response.ok) return response.text();

  if (response.status === 401 && key === session.key) apiEvents.dispatchEvent(new Event("refused"));
  // A gateway or proxy in front of the API answers in a format of its own.
  const answer = await response.json().catch(() => null);
  const foreign = { message: `The server answered with status ${response.status}.` };
  throw new ApiError(response.status, answer?.error?.message ? answer.error : foreign);
}
