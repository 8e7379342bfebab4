import { when } from "../../forms/fields.js";
import { section } from "../../forms/form.js";
import { cardsField, numberWithin, selectField, textField } from "../../forms/inputs.js";
import { h } from "../../ui/dom.js";
import { MODES, ON_EXHAUSTED } from "../../webhooks/modes.js";

const IN_LINE = ["ordered", "batched"];

/** @param {Mode} [saved] Its mode is fixed, and only its other fields can be changed. */
export function modeFields(saved) {
  if (saved && !IN_LINE.includes(saved.mode)) return null;
  const {
    on_exhausted,
    max_events = 100,
    max_wait_seconds = 5,
    max_bytes = 1_048_576,
  } = saved ?? {};
  /** @param {import("../../forms/fields.js").Typed} typed */
  const mode = (typed) => saved?.mode ?? typed("delivery.mode");
  /** @type {(name: string, label: string, value: number, least: number, most: number) => Content} */
  const limit = (name, label, value, least, most) =>
    textField(`delivery.${name}`, label, value, {
      required: "Enter a number.",
      parse: numberWithin(least, most),
    });
  return section(
    "Delivery mode",
    saved,
    !saved &&
      cardsField(
        "delivery.mode",
        "It cannot be changed later",
        "radio",
        Object.entries(MODES).map(([name, words]) => [name, ...words]),
        "parallel",
      ),
    when(
      (typed) => IN_LINE.includes(mode(typed)),
      selectField(
        "delivery.on_exhausted",
        "When an event has used up its retries",
        Object.entries(ON_EXHAUSTED),
        { chosen: on_exhausted },
      ),
    ),
    when(
      (typed) => mode(typed) === "batched",
      h(
        "div",
        "field-row",
        limit("max_events", "Most events in a batch", max_events, 1, 1_000),
        limit("max_wait_seconds", "Longest wait in seconds", max_wait_seconds, 0, 60),
        limit("max_bytes", "Most bytes in a batch", max_bytes, 524_288, 4_194_304),
      ),
    ),
  );
}
