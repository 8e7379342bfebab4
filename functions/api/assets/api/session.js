// Who is signed in. The key is sent only as a header and never kept in a cookie, so no other site
// can make the browser act with it.

const STORED_KEY = "hookferry.key";

export const session = {
  key: withStorage((storage) => storage.getItem(STORED_KEY)) ?? "",
  /** @type {Identity | null} Null until the API has accepted the key. */
  identity: null,
  /** The organization on show. */
  organization: "",
};

/** @param {string} key Empty to sign out. */
export function adoptKey(key) {
  Object.assign(session, { key, identity: null, organization: "" });
  withStorage((storage) =>
    key ? storage.setItem(STORED_KEY, key) : storage.removeItem(STORED_KEY),
  );
}

export const isOperator = () => Boolean(session.identity?.operator);

export const choosesOrganization = () =>
  isOperator() || Boolean(session.identity?.all_organizations);

/** @param {string} scope */
export const hasScope = (scope) =>
  isOperator() || Boolean(session.identity?.scopes.includes(scope));

export const mayWrite = () => hasScope("webhooks:write");

/**
 * Browsers that block third-party cookies deny a frame its storage too. The key then lives in
 * memory alone.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}
