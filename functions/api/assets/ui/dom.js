// Builds elements. Strings only ever become text nodes or attribute values, never markup.

/** @type {WeakMap<EventTarget, Record<string, (event: Event) => unknown>>} */
const listeners = new WeakMap();

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes] A string is the class.
 * @param {...Content} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const given = typeof attributes === "string" ? { class: attributes || null } : attributes;
  for (const [name, value] of Object.entries(given)) {
    if (typeof value === "function") listen(element, { [name.slice(2)]: value });
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, `${value}`);
  }
  fill(element, children);
  return element;
}

/**
 * Replaces an element's content.
 * @param {Element} element
 * @param {...Content} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of /** @type {any[]} */ (children).flat(Infinity)) {
    if (child) element.append(child);
  }
}

/**
 * Gives an element the listeners of its newer version, which hold the newer data.
 * @param {Element} element
 * @param {Element} newer
 */
export function adoptListeners(element, newer) {
  listeners.delete(element);
  listen(element, listeners.get(newer) ?? {});
}

/**
 * @param {Element} element
 * @param {Record<string, (event: Event) => unknown>} byType
 */
function listen(element, byType) {
  listeners.set(element, { ...listeners.get(element), ...byType });
  for (const type of Object.keys(byType)) element.addEventListener(type, dispatch);
}

/** @param {Event} event */
function dispatch(event) {
  if (event.currentTarget) listeners.get(event.currentTarget)?.[event.type]?.(event);
}

/**
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export const all = (root, selector) => Array.from(root.querySelectorAll(selector));

/** @param {string} id An element of index.html. */
export const slot = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
