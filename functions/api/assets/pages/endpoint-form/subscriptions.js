// Choosing an endpoint's events: typed as a list, or ticked in the catalogue.

import { read, readAll } from "../../api/client.js";
import { isOperator, session } from "../../api/session.js";
import { h } from "../../ui/dom.js";
import { field } from "../../ui/form.js";

/** What the organization that receives operational events can subscribe to. */
const OPERATIONAL_TYPES = [
  { type: "hookferry.endpoint.degraded", description: "An endpoint began to fail." },
  { type: "hookferry.endpoint.recovered", description: "A degraded endpoint works again." },
  { type: "hookferry.endpoint.paused", description: "An endpoint was paused." },
  { type: "hookferry.delivery.failed", description: "A delivery became a dead letter." },
  { type: "hookferry.replay.finished", description: "A replay has queued all its events." },
];

/** @param {string} text Items separated by commas or white space. */
export const splitList = (text) => text.split(/[\s,]+/).filter(Boolean);

/**
 * @param {string[]} subscribed
 * @param {AbortSignal} signal
 */
export async function subscriptionFields(subscribed, signal) {
  /** @type {[EventType[], boolean]} */
  const [catalogue, operational] = await Promise.all([
    readAll("event-types", { signal }),
    receivesOperations(signal),
  ]);
  const offered = [
    { type: "*", description: "Every event, of types added later too." },
    ...(operational ? OPERATIONAL_TYPES : []),
    ...catalogue.filter(({ archived }) => !archived).sort((a, b) => a.type.localeCompare(b.type)),
  ];
  const list = h(
    "textarea",
    {
      name: "events",
      class: "mono",
      rows: 1,
      required: true,
      spellcheck: "false",
      placeholder: "order.*, invoice.paid",
    },
    subscribed.join(", "),
  );

  const boxes = offered.map(({ type }) => {
    const onchange = () => {
      const others = splitList(list.value).filter((each) => each !== type);
      list.value = (box.checked ? [...others, type] : others).join(", ");
    };
    const box = h("input", {
      type: "checkbox",
      value: type,
      checked: subscribed.includes(type),
      onchange,
    });
    return box;
  });
  list.addEventListener("input", () => {
    const typed = splitList(list.value);
    for (const box of boxes) box.checked = typed.includes(box.value);
  });

  const choices = offered.map(({ type, description }, at) =>
    h("label", "checkbox", boxes[at], h("code", "", type), h("span", "muted", description)),
  );
  return [
    field("Events", list, "Exact types, or a prefix such as order.* for everything below it."),
    h("div", { class: "choices", role: "group", "aria-label": "Known types" }, choices),
  ];
}

/** @param {AbortSignal} signal */
async function receivesOperations(signal) {
  const source = isOperator()
    ? await read(`organizations/${encodeURIComponent(session.organization)}`, { signal })
    : session.identity;
  return source.receives_operations;
}
