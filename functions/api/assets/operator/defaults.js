// The operator's branding, and the policy that lies under every organization's own.

import { read, write } from "../api/client.js";
import { section } from "../forms/form.js";
import { matching, textField } from "../forms/inputs.js";
import { policyFields } from "../forms/policy.js";
import { recordForm } from "../forms/record-form.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { formPage } from "../ui/layout.js";

export async function defaultsPage() {
  /** @returns {Promise<Defaults>} */
  const reload = () => read("operator/defaults");
  const form = recordForm({
    record: await reload(),
    reload,
    fields,
    submit: "Save changes",
    async save(_, options, whole) {
      await write("PUT", "operator/defaults", whole, options);
      toast("Defaults saved");
    },
  });
  return formPage(
    {
      title: "Defaults",
      subtitle: "How you appear to customers, and the policy of those that name no preset.",
    },
    form,
  );
}

/** @param {Defaults} defaults */
const fields = ({ branding, policy, presets }) =>
  h(
    "div",
    "card sections",
    section(
      "Branding",
      true,
      h(
        "div",
        "field-row",
        textField("branding.name", "Name", branding.name, {
          prose: true,
          placeholder: "Hookferry",
          hint: "In the masthead and in emails.",
        }),
        textField("branding.accent_color", "Accent color", branding.accent_color, {
          placeholder: "#2451d6",
          parse: matching(/^#[\da-f]{6}$/i, "Enter # and six hex digits, such as #0a66c2."),
          hint: "It is lightened or darkened to keep text readable.",
        }),
      ),
      textField("branding.logo_url", "Logo URL", branding.logo_url, {
        placeholder: "https://example.com/logo.svg",
        parse: matching(/^https:\/\//i, "Enter an address that starts with https://."),
      }),
      textField("branding.support_url", "Support URL", branding.support_url, {
        placeholder: "https://example.com/help",
        parse: matching(
          /^(https:\/\/|mailto:)/i,
          "Enter an address that starts with https:// or mailto:.",
        ),
      }),
    ),
    section(
      "Policy",
      true,
      policyFields(policy, presets, ["None, which is standard", presets.standard]),
    ),
  );
