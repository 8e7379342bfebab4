// What lasts until the tab closes. Browsers that block third-party cookies deny a frame its
// storage too, so nothing may depend on it.

const PREFIX = "hookferry.";

export const stored = {
  /** @param {string} name */
  get: (name) => withStorage((storage) => JSON.parse(storage.getItem(PREFIX + name) ?? "null")),
  /**
   * @param {string} name
   * @param {unknown} value
   * @returns {boolean} Whether the browser took it.
   */
  set: (name, value) =>
    withStorage((storage) => storage.setItem(PREFIX + name, JSON.stringify(value))) !== null,
  /** @param {string} name */
  remove: (name) => withStorage((storage) => storage.removeItem(PREFIX + name)),
};

/** `crypto.randomUUID` is missing from pages that are served over plain HTTP. */
export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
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
