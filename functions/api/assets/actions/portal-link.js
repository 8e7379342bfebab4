import { write } from "../api/client.js";
import { session } from "../api/session.js";
import { button, copyable } from "../ui/buttons.js";
import { ask, closeDialogs, tell } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { checkbox, field, select } from "../ui/form.js";
import { clock } from "../ui/format.js";
import { facts } from "../ui/layout.js";

export function askPortalLink() {
  const lifetimes = select("expires_in_seconds", [
    ["3600", "An hour"],
    ["86400", "A day"],
    ["604800", "A week"],
  ]);
  ask("Make a portal link", {
    body: [
      h(
        "p",
        "",
        "Whoever has the link can use this dashboard for ",
        h("strong", "", session.organization),
        " and no other organization.",
      ),
      field("Valid for", lifetimes),
      checkbox("read_only", "Read-only"),
    ],
    submit: "Make link",
    action: async ({ expires_in_seconds, read_only }) =>
      showLink(
        await write("POST", "portal-links", {
          expires_in_seconds: Number(expires_in_seconds),
          read_only: Boolean(read_only),
        }),
      ),
  });
}

/** @param {{id: string, url: string, expires_at: string}} link */
function showLink({ id, url, expires_at }) {
  const revoke = async () => {
    await write("DELETE", `portal-links/${id}`);
    closeDialogs();
    toast("Link revoked");
  };
  tell(
    "Portal link",
    h("p", "", "Copy it now: it is not shown again. The id revokes it later."),
    h("div", "revealed", copyable("link", url)),
    facts([
      ["Id", copyable("id", id)],
      [
        "Expires",
        h("div", "actions", clock(expires_at), button("Revoke", revoke, { kind: "small danger" })),
      ],
    ]),
  );
}
