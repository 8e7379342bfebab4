import { askDelete } from "../../actions/endpoint.js";
import { askRotate } from "../../actions/secret.js";
import { read } from "../../api/client.js";
import { mayWrite } from "../../api/session.js";
import { button, copyable } from "../../ui/buttons.js";
import { jsonCard } from "../../ui/code.js";
import { h } from "../../ui/dom.js";
import { clock, count } from "../../ui/format.js";
import { card, chips, facts } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { SIGNING } from "../endpoint-form/page.js";
import { describeOverrides } from "../endpoint-form/policy.js";

/** @type {import("./history.js").Tab} */
export async function settingsTab({ signal }, id) {
  const load = () => read(`webhooks/${id}`, { verbatim: ["match"], signal });
  return { body: await live({ signal, load, render }) };
}

/** @param {Endpoint} endpoint */
function render(endpoint) {
  const { id, events, match, headers, rate_limit_per_second: limit, public_key } = endpoint;
  const headerNames = Object.keys(headers);
  const remove = button("Delete", () => askDelete(endpoint), {
    icon: "trash",
    kind: "small danger",
  });
  const rotate = button("Rotate secret", () => askRotate(endpoint), { icon: "key", kind: "small" });
  const general = facts([
    ["Id", copyable("id", id)],
    ["Events", chips(events)],
    ["Channels", endpoint.channels.length > 0 ? chips(endpoint.channels) : "All"],
    ["Custom headers", headerNames.length > 0 ? chips(headerNames) : "None"],
    ["Rate limit", limit ? `${count(limit, "request")} a second` : "None"],
    ...describeOverrides(endpoint.policy),
    ["Created", clock(endpoint.created_at)],
  ]);
  const signing = facts([
    ["Scheme", SIGNING[endpoint.signing]],
    public_key
      ? ["Public key", copyable("public key", public_key)]
      : ["Secret", "Shown when it is made. If it is lost, rotate it."],
  ]);
  return h(
    "div",
    "columns",
    card("Settings", mayWrite() && remove, general),
    h(
      "div",
      "stack",
      card("Signing", mayWrite() && rotate, signing),
      match && jsonCard("Content filter", match),
    ),
  );
}
