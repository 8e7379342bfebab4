// Reads and writes JSON without turning its values into JavaScript's, which would round
// 12345678901234567890123, shorten 1.10 and move keys that look like numbers.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]:,]|[^\s"{}[\]:,]+/g;

/**
 * The strings, literals and punctuation of valid JSON, as written.
 * @param {JsonText} text
 */
export const tokens = (text) => text.matchAll(TOKEN);

/** @param {string | undefined} token */
export const opens = (token) => token === "{" || token === "[";

/** @param {string | undefined} token */
export const closes = (token) => token === "}" || token === "]";

/**
 * The text of each item of an array. For an object, keys and values alternate.
 * @param {JsonText} text
 * @returns {JsonText[]}
 */
export function parts(text) {
  const found = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of tokens(text)) {
    if (closes(token)) depth -= 1;
    else if (depth === 1) start = index;
    if (opens(token)) depth += 1;
    else if (depth === 1 && token !== "," && token !== ":") {
      found.push(text.slice(start, index + token.length));
    }
  }
  return found;
}

/**
 * Parses an object, but leaves the named fields as text. Absent ones become null.
 * @param {JsonText} text
 * @param {string[]} names
 */
export function parseKeeping(text, names) {
  const object = Object.fromEntries(names.map((name) => [name, /** @type {any} */ (null)]));
  const found = parts(text);
  for (let at = 0; at < found.length; at += 2) {
    const [name, value] = [JSON.parse(found[at]), found[at + 1]];
    object[name] = names.includes(name) && value !== "null" ? value : JSON.parse(value);
  }
  return /** @type {any} */ (object);
}

/**
 * The inverse of `parseKeeping`. Undefined fields are left out.
 * @param {Record<string, unknown>} object
 * @param {string[]} names
 */
export function stringifyKeeping(object, names) {
  const members = Object.entries(object)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `"${name}":${names.includes(name) ? value : JSON.stringify(value)}`);
  return `{${members.join(",")}}`;
}
