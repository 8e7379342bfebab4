// Runs the code in the editor on an event, and shows the request that it makes.

import { inquire, readPage } from "../api/client.js";
import { when } from "../forms/fields.js";
import { form } from "../forms/form.js";
import { checkJson, matching, selectField, textField } from "../forms/inputs.js";
import { codeBlock, formattedBlock } from "../ui/code.js";
import { fill, h } from "../ui/dom.js";
import { notice } from "../ui/feedback.js";
import { clockText } from "../ui/format.js";
import { card, facts } from "../ui/layout.js";

/**
 * The endpoint's latest events, or else the organization's.
 * @param {string} id The endpoint.
 * @param {AbortSignal} signal
 * @returns {Promise<[id: string, label: string][]>}
 */
async function recentEvents(id, signal) {
  const own = await readPage(`webhooks/${id}/deliveries`, { signal });
  const { data } = own.data.length > 0 ? own : await readPage("events", { signal });
  return data
    .filter((row) => !row.payload_erased)
    .map((row) => [
      row.event_id ?? row.id,
      `${row.event_type ?? row.type} · ${clockText(row.created_at)}`,
    ]);
}

/**
 * @param {string} id The endpoint.
 * @param {() => Values} script What the editor holds.
 * @param {AbortSignal} signal
 */
export async function previewCard(id, script, signal) {
  const result = h("div", { class: "stack", role: "status" });
  /** @type {[string, string][]} */
  const sources = [
    ...(await recentEvents(id, signal)),
    ["made-up", "A made-up event"],
    ["by-id", "Another event, by its id"],
  ];
  const required = "This is needed.";
  const element = form({
    body: [
      selectField("source", "Event", sources, { hint: "Nothing is sent or saved." }),
      when(
        (typed) => typed("source") === "by-id",
        textField("event_id", "Event id", "", {
          required,
          parse: matching(/^whe_\w+$/, "An event's id starts with whe_."),
        }),
      ),
      when(
        (typed) => typed("source") === "made-up",
        textField("type", "Type", "order.created", { required }),
        textField("data", "Data", '{"id": 1234}', { required, rows: 3, parse: checkJson }),
      ),
    ],
    submit: "Run preview",
    async action({ source, ...typed }) {
      fill(result);
      const { code, variables } = script();
      const event = source.startsWith("whe_") ? { event_id: source } : typed;
      const fields = { code, variables, ...event };
      fill(
        result,
        outcome(
          await inquire(`webhooks/${id}/transformation/preview`, fields, { verbatim: ["data"] }),
        ),
      );
    },
  });
  return card("Preview", null, h("div", "padded stack", element, result));
}

/** @param {Preview} preview */
const outcome = ({ method, url, headers, body, cancelled, logs, error }) => [
  cancelled && notice("info", "The script cancels this event, so no request is made."),
  !cancelled && error && notice("bad", h("strong", "", "The attempt would fail. "), error),
  method && [
    facts([[method, url], ...Object.entries(headers ?? {})], "facts headers"),
    formattedBlock(body ?? ""),
  ],
  logs.length > 0 && [h("h3", "label", "Console"), codeBlock(logs.join("\n"))],
];
