// Adding an endpoint, and editing one.

import { broughtSecretField, revealSecret } from "../../actions/secret.js";
import { read, write } from "../../api/client.js";
import { isOperator } from "../../api/session.js";
import { go, href } from "../../shell/address.js";
import { linkButton } from "../../ui/buttons.js";
import { h } from "../../ui/dom.js";
import { toast } from "../../ui/feedback.js";
import { field, form, formValues, input, invalid, select } from "../../ui/form.js";
import { pageHeader } from "../../ui/layout.js";
import { endpointName } from "../../webhooks/status.js";
import { headersEditor } from "./headers.js";
import { overrideFields, readOverrides } from "./policy.js";
import { splitList, subscriptionFields } from "./subscriptions.js";

export const SIGNING = {
  hmac: "HMAC-SHA256, with a shared secret",
  ed25519: "Ed25519, with a public key",
};

/**
 * @param {import("../../shell/routes.js").Visit} visit
 * @param {string} [id] The endpoint to edit.
 */
export async function endpointFormPage({ signal }, id) {
  /** @type {Endpoint | undefined} */
  const endpoint = id && (await read(`webhooks/${id}`, { verbatim: ["match"], signal }));
  const headers = headersEditor(endpoint?.headers ?? {});
  const back = href(id ? `/endpoints/${id}` : "/endpoints");

  /** @param {import("../../ui/form.js").Values} values */
  const settings = (values) => ({
    url: values.url,
    description: values.description || null,
    events: splitList(values.events),
    match: checkedJson("match", values.match),
    headers: headers.read(),
    rate_limit_per_second: Number(values.rate_limit_per_second) || null,
    policy: isOperator() ? readOverrides(values) : null,
    signing: values.signing,
    secret: values.secret || null,
  });

  const element = form({
    body: h(
      "div",
      "card",
      h(
        "div",
        "padded stack",
        basicFields(endpoint),
        await subscriptionFields(endpoint?.events ?? [], signal),
      ),
      section("Content filter", Boolean(endpoint?.match), matchField(endpoint)),
      section("Custom headers", Object.keys(endpoint?.headers ?? {}).length > 0, headers.element),
      section("Rate limit", Boolean(endpoint?.rate_limit_per_second), rateLimitField(endpoint)),
      !endpoint && section("Signing", false, signingFields()),
      isOperator() &&
        section(
          "Policy overrides",
          Object.keys(endpoint?.policy ?? {}).length > 0,
          overrideFields(endpoint?.policy ?? {}),
        ),
    ),
    submit: endpoint ? "Save changes" : "Add endpoint",
    cancel: linkButton("Cancel", back),
    action: (values) => {
      const changes = changed(untouched, settings(values));
      return id ? update(id, changes) : create(changes);
    },
  });
  const untouched = settings(formValues(element));

  const header = pageHeader({
    trail: [[endpoint ? endpointName(endpoint) : "Endpoints", back]],
    title: endpoint ? "Edit endpoint" : "Add an endpoint",
  });
  return h("div", "narrow stack", header, element);
}

/**
 * Only what was edited is sent, so that saving does not undo someone else's change to the rest.
 * @param {Record<string, unknown>} before
 * @param {Record<string, unknown>} after
 */
const changed = (before, after) =>
  Object.fromEntries(
    Object.entries(after).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]),
    ),
  );

/** @param {Record<string, unknown>} fields */
async function create(fields) {
  const created = await write("POST", "webhooks", fields, ["match"]);
  // After the move, which closes dialogs.
  addEventListener("hashchange", () => revealSecret("Endpoint added", created), { once: true });
  go(href(`/endpoints/${created.id}`));
}

/**
 * @param {string} id
 * @param {Record<string, unknown>} fields
 */
async function update(id, fields) {
  await write("PATCH", `webhooks/${id}`, fields, ["match"]);
  toast("Changes saved");
  go(href(`/endpoints/${id}`, { tab: "settings" }));
}

/**
 * @param {string} param
 * @param {string} text Goes into the request as typed, so it must be one whole JSON value.
 */
function checkedJson(param, text) {
  if (!text) return null;
  try {
    JSON.parse(text);
    return text;
  } catch (error) {
    throw invalid(param, `This is not JSON: ${/** @type {SyntaxError} */ (error).message}`);
  }
}

/**
 * @param {string} title
 * @param {boolean} inUse
 * @param {import("../../ui/dom.js").Content} fields
 */
const section = (title, inUse, fields) =>
  h("details", { open: inUse }, h("summary", "", title), h("div", "padded stack", fields));

/** @param {Endpoint} [endpoint] */
const basicFields = (endpoint) => [
  (!endpoint || (endpoint.url && !endpoint.destination)) &&
    field(
      "URL",
      input("url", endpoint?.url, {
        class: "mono",
        required: true,
        inputmode: "url",
        placeholder: "https://example.com/webhooks",
      }),
      "It gets a POST for each event, and must answer with a 2xx status.",
    ),
  field("Description", input("description", endpoint?.description, { placeholder: "Optional" })),
];

/** @param {Endpoint} [endpoint] */
function matchField(endpoint) {
  const placeholder = '{"/data/region": "eu", "/data/total": {"gte": 100}}';
  return field(
    "Send only events that match",
    h(
      "textarea",
      { name: "match", class: "mono", rows: 3, spellcheck: "false", placeholder },
      endpoint?.match,
    ),
    "JSON Pointers into the request's body, each with a value to equal or an object of in, prefix, exists, contains, gt, gte, lt and lte. All must hold.",
  );
}

/** @param {Endpoint} [endpoint] */
const rateLimitField = (endpoint) =>
  field(
    "Requests a second",
    input("rate_limit_per_second", endpoint?.rate_limit_per_second, {
      type: "number",
      min: 1,
      placeholder: "No limit",
    }),
    "The rest wait their turn, which uses up no attempts.",
  );

const signingFields = () => [
  field("Scheme", select("signing", Object.entries(SIGNING)), "It cannot be changed later."),
  broughtSecretField(),
];
