/** curl works these out itself. */
const COMPUTED_HEADERS = ["host", "content-length"];

/** @param {string} text */
export const quoted = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

/**
 * A POSIX shell command that repeats a request. The payload goes through a pipe, because it may
 * be longer than a program's argument can be.
 * @param {Pick<Attempt, "url" | "request_headers">} request
 * @param {JsonText} payload
 */
export function curlCommand({ url, request_headers }, payload) {
  const headers = Object.entries(request_headers)
    .filter(([name]) => !COMPUTED_HEADERS.includes(name.toLowerCase()))
    .map(([name, value]) => `--header ${quoted(`${name}: ${value}`)}`);
  const start = `printf %s ${quoted(payload)} | curl --include --globoff --data-binary @-`;
  return [start, ...headers, quoted(url)].join(" \\\n  ");
}
