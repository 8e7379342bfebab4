/** A name that needs more edits than this is another name, and no slip. */
const MOST_EDITS = 3;

/**
 * The name that was most likely meant, if any is near.
 * @param {string} typed
 * @param {string[]} names
 */
export function nearest(typed, names) {
  const ranked = names.map((name) => ({
    name,
    edits: edits(typed.toLowerCase(), name.toLowerCase()),
  }));
  return ranked.filter(({ edits }) => edits <= MOST_EDITS).sort((a, b) => a.edits - b.edits)[0]
    ?.name;
}

/**
 * Levenshtein's distance.
 * @param {string} from
 * @param {string} to
 */
function edits(from, to) {
  let row = Array.from({ length: to.length + 1 }, (_, at) => at);
  for (const letter of from) {
    const next = [row[0] + 1];
    for (let at = 0; at < to.length; at += 1) {
      next.push(Math.min(row[at + 1] + 1, next[at] + 1, row[at] + Number(letter !== to[at])));
    }
    row = next;
  }
  return row[to.length];
}
