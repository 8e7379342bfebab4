// Builds elements. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Content Falsy parts are left out. */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes] A string is the class. Functions are listeners,
 *   named like `onclick`.
 * @param {...Content} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const given = typeof attributes === "string" ? { class: attributes || null } : attributes;
  for (const [name, value] of Object.entries(given)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, `${value}`);
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's content.
 * @param {Element} element
 * @param {...Content} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(2)) if (child) element.append(child);
}

/**
 * Like `fill`, for a newer version of the same content: the focus stays on its control, and
 * `details` elements that have an id stay open or shut.
 * @param {Element} element
 * @param {...Content} children
 */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const disclosures = () => [...element.querySelectorAll("details")].filter(({ id }) => id);
  const wasOpen = new Map(disclosures().map(({ id, open }) => [id, open]));
  const focusedName = focused && controlName(focused);

  fill(element, ...children);

  for (const details of disclosures()) details.open = wasOpen.get(details.id) ?? details.open;
  if (!focused) return;
  const twin = [...element.querySelectorAll(focused.tagName)].find(
    (control) => controlName(control) === focusedName,
  );
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
}

/** @param {Element} control */
const controlName = (control) =>
  control.getAttribute("href") ??
  control.getAttribute("name") ??
  `${control.closest("[id]")?.id} ${control.ariaLabel ?? control.textContent}`;

/** @param {string} id An element of index.html. */
export const slot = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
