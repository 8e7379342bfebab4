// The recurring arrangements of a page.

import { h } from "./dom.js";

/**
 * @param {object} parts
 * @param {string} parts.title
 * @param {[label: string, href: string][]} [parts.trail] The pages above this one.
 * @param {Content} [parts.badge]
 * @param {Content} [parts.subtitle]
 * @param {Content} [parts.actions]
 */
export function pageHeader({ title, trail, badge, subtitle, actions }) {
  const crumbs = trail?.map(([label, href]) => h("a", { href }, label));
  return h(
    "header",
    "page-header",
    crumbs && h("nav", { class: "trail", "aria-label": "Breadcrumb" }, crumbs),
    h(
      "div",
      "heading",
      h("div", "title", h("h1", { tabindex: -1 }, title), badge),
      subtitle && h("p", "muted", subtitle),
    ),
    h("div", "actions", actions),
  );
}

/**
 * @param {string} title
 * @param {Content} tools Shown opposite the title.
 * @param {...Content} body
 */
export const card = (title, tools, ...body) =>
  h(
    "section",
    { class: "card", "aria-label": title },
    h("header", "", h("h2", "", title), h("div", "actions", tools)),
    ...body,
  );

/**
 * Names and values. Pairs without a value are left out.
 * @param {[name: string, value: Content][]} pairs
 * @param {string} [kind]
 */
export const facts = (pairs, kind = "facts") =>
  h(
    "dl",
    kind,
    pairs.map(([name, value]) => value && h("div", "", h("dt", "", name), h("dd", "", value))),
  );

/**
 * Links to sibling views, one of which is on show.
 * @param {"tabs" | "segments"} kind
 * @param {string} label
 * @param {[label: string, href: string, current: boolean][]} links
 */
export const switcher = (kind, label, links) =>
  h(
    "nav",
    { class: kind, "aria-label": label },
    links.map(([text, href, current]) => h("a", { href, "aria-current": current && "true" }, text)),
  );

/**
 * A page that is one form.
 * @param {Parameters<typeof pageHeader>[0]} header
 * @param {Content} form
 */
export const formPage = (header, form) => h("div", "narrow stack", pageHeader(header), form);

/**
 * @param {Tone} tone
 * @param {string} text
 */
export const badge = (tone, text) => h("span", `badge ${tone}`, text);

/**
 * @param {string[]} names
 * @param {(name: string) => string} [link]
 */
export const chips = (names, link) =>
  names.length > 0 &&
  h(
    "span",
    "chips",
    names.map((name) => h(link ? "a" : "span", { class: "chip", href: link?.(name) }, name)),
  );
