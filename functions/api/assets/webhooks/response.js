import { formattedBlock } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { bytes } from "../ui/format.js";

/** A test's result and a delivery's last response keep this much, and do not say if it was cut. */
const EXCERPT_BYTES = 1_024;

/**
 * What the receiver said, with a mark if that is not all of it.
 * @param {Outcome} outcome
 */
export function responseBody(outcome) {
  const { response_body: body, response_body_truncated, error } = outcome;
  // Where no answer came, the body only repeats the error.
  if (!body || (error && outcome.response_status_code === null && error.includes(body)))
    return null;
  const size = new Blob([body]).size;
  // A cut falls on a character's boundary.
  const cut = "request_headers" in outcome ? response_body_truncated : size + 3 >= EXCERPT_BYTES;
  return [
    formattedBlock(body),
    cut && h("p", "hint", `Cut short: only the first ${bytes(size)} is kept.`),
  ];
}
