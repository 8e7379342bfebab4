// Combines two people's edits to one record.

/** @typedef {{path: string, theirs: unknown}} Conflict */

/**
 * @param {unknown} a
 * @param {unknown} b
 */
export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * Takes each side's changes to `base`. Where both changed one value, it takes mine and says so.
 * @param {any} base
 * @param {any} mine
 * @param {any} theirs
 * @param {(conflict: Conflict) => unknown} onConflict
 * @param {string} [path]
 * @returns {any}
 */
export function merge(base, mine, theirs, onConflict, path = "") {
  if (same(mine, base)) return theirs;
  if (same(theirs, base) || same(theirs, mine)) return mine;
  const sides = [base, mine, theirs];
  if (sides.every(isSetOfNames)) {
    const removed = (/** @type {string} */ name) =>
      base.includes(name) && !(mine.includes(name) && theirs.includes(name));
    return [...new Set([...theirs, ...mine])].filter((name) => !removed(name));
  }
  if ([base ?? {}, mine, theirs].every(isObject)) {
    const [inBase, inMine, inTheirs] = sides.map((side) => new Map(Object.entries(side ?? {})));
    return Object.fromEntries(
      Array.from(new Set([...inTheirs.keys(), ...inMine.keys()]), (key) => [
        key,
        merge(
          inBase.get(key),
          inMine.get(key),
          inTheirs.get(key),
          onConflict,
          path ? `${path}.${key}` : key,
        ),
      ]),
    );
  }
  onConflict({ path, theirs });
  return mine;
}

/** @param {unknown} value */
const isSetOfNames = (value) =>
  Array.isArray(value) && value.every((item) => typeof item === "string");

/** @param {unknown} value */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
