// The bar above every page: whose data this is, where to go, and the search box.

import { askPortalLink } from "../actions/portal-link.js";
import { choosesOrganization, hasScope, isOperator, mayWrite, session } from "../api/session.js";
import { button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { input } from "../ui/form.js";
import { relative } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { switcher } from "../ui/layout.js";
import { currentAddress, go, href } from "./address.js";

/** In a frame, the site around it supplies the brand and decides who is signed in. */
export const framed = self !== top;

export const brand = () =>
  h(
    "span",
    "brand",
    h("img", { src: `${new URL("../logo.svg", import.meta.url)}`, alt: "" }),
    "Hookferry",
  );

/** @param {() => unknown} signOut */
export function masthead(signOut) {
  const { organization, identity } = session;
  const account = [
    !mayWrite() && h("span", "badge quiet", "Read-only"),
    identity?.expires_at &&
      h("span", "muted wide-only", "Link expires ", relative(identity.expires_at)),
    organization &&
      hasScope("portal:create") &&
      button("Portal link", askPortalLink, { icon: "link", kind: "small bare" }),
    !framed && button("Sign out", signOut, { kind: "small bare" }),
  ];
  return [
    h(
      "div",
      "masthead-row",
      !framed && brand(),
      organizationSwitch(),
      h("div", "actions", account),
    ),
    h("div", "masthead-row", sections(), organization && finder()),
  ];
}

function organizationSwitch() {
  if (!choosesOrganization()) return h("span", "organization", session.organization);
  return h(
    "a",
    { class: "organization", href: href("/organizations"), title: "Switch organization" },
    h("span", "", session.organization || "Organizations"),
    icon("swap"),
  );
}

function sections() {
  const within = {
    "/endpoints": "Endpoints",
    "/events": "Events",
    "/dead-letters": "Dead letters",
    "/event-types": "Event types",
  };
  const offered = {
    ...(session.organization ? within : { "/organizations": "Organizations" }),
    ...(isOperator() && { "/unhealthy": "Unhealthy" }),
  };
  const here = `/${currentAddress().path.split("/")[1]}`;
  return switcher(
    "tabs",
    "Sections",
    Object.entries(offered).map(([path, label]) => [label, href(path), path === here]),
  );
}

function finder() {
  const label = "Find by id or tag";
  const box = input("find", "", { id: "find", placeholder: label, "aria-label": label });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const text = box.value.trim();
    if (/^whe_\w+$/.test(text)) go(href(`/events/${text}`));
    else if (/^whk_\w+$/.test(text)) go(href(`/endpoints/${text}`));
    else go(href("/events", { tag: text }));
  };
  return h(
    "form",
    { class: "finder", role: "search", onsubmit },
    icon("search"),
    box,
    h("kbd", "", "/"),
  );
}
