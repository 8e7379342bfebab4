// The fields of the organization's policy that the operator may override for one endpoint.

import { h } from "../../ui/dom.js";
import { field, input, invalid, select } from "../../ui/form.js";
import { splitList } from "./subscriptions.js";

const INHERITED = "As the organization";
/** @type {Record<string, number>} */
const SECONDS_IN = { d: 86_400, h: 3_600, m: 60, s: 1 };

/**
 * @typedef {object} Override
 * @property {keyof PolicyOverrides} name
 * @property {string} label
 * @property {string} [hint]
 * @property {(name: string, text: string) => HTMLElement} control
 * @property {(text: string, param: string) => unknown} parse
 * @property {(value: any) => string} print
 */

/** @type {Pick<Override, "control" | "parse" | "print">} */
const NUMERIC = {
  control: (name, text) =>
    input(name, text, { type: "number", step: "any", placeholder: INHERITED }),
  parse: Number,
  print: String,
};

/** @type {Override[]} */
const OVERRIDES = [
  { name: "timeout_seconds", label: "Timeout in seconds", ...NUMERIC },
  {
    name: "retry_delays_seconds",
    label: "Retry delays",
    hint: "Such as 5s, 10m, 2h, 1d. Or none.",
    control: (name, text) => input(name, text, { placeholder: INHERITED }),
    parse: (text, param) =>
      text === "none" ? [] : splitList(text).map((each) => parseDelay(each, param)),
    print: (delays) => delays.map(printDelay).join(", ") || "none",
  },
  { name: "jitter", label: "Jitter", hint: "0.2 varies each delay by up to 20%.", ...NUMERIC },
  {
    name: "throttle_floor_seconds",
    label: "Throttle floor in seconds",
    hint: "The least wait after a 429 or a timeout.",
    ...NUMERIC,
  },
  {
    name: "hold_after_failures",
    label: "Hold after failures",
    hint: "After this many in a row, deliveries wait until a probe succeeds.",
    ...NUMERIC,
  },
  {
    name: "svix_headers",
    label: "Svix headers",
    hint: "Adds svix-id, svix-timestamp and svix-signature.",
    control: (name, text) =>
      select(
        name,
        [
          ["", INHERITED],
          ["On", "On"],
          ["Off", "Off"],
        ],
        text,
      ),
    parse: (text) => text === "On",
    print: (on) => (on ? "On" : "Off"),
  },
];

/** @param {PolicyOverrides} policy */
export const overrideFields = (policy) =>
  h(
    "div",
    "field-row",
    OVERRIDES.map(({ name, label, hint, control, print }) =>
      field(
        label,
        control(`policy.${name}`, policy[name] == null ? "" : print(policy[name])),
        hint,
      ),
    ),
  );

/** @param {import("../../ui/form.js").Values} values */
export function readOverrides(values) {
  const given = OVERRIDES.flatMap(({ name, parse }) => {
    const param = `policy.${name}`;
    return values[param] ? [[name, parse(values[param], param)]] : [];
  });
  return given.length > 0 ? Object.fromEntries(given) : null;
}

/**
 * @param {PolicyOverrides | null} policy
 * @returns {[label: string, value: string | false][]}
 */
export const describeOverrides = (policy) =>
  OVERRIDES.map(({ name, label, print }) => [label, policy?.[name] != null && print(policy[name])]);

/**
 * @param {string} text
 * @param {string} param
 */
function parseDelay(text, param) {
  const [, amount, unit] = /^(\d+)([dhms])$/.exec(text) ?? [];
  if (!unit) throw invalid(param, `"${text}" is not a whole number joined to s, m, h or d.`);
  return Number(amount) * SECONDS_IN[unit];
}

/** @param {number} seconds */
function printDelay(seconds) {
  const unit = Object.keys(SECONDS_IN).find((each) => seconds % SECONDS_IN[each] === 0) ?? "s";
  return `${seconds / SECONDS_IN[unit]}${unit}`;
}
