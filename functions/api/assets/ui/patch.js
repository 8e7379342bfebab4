// Redraws by changing only what differs, so the reader's selection, focus and scrolling survive.

import { adoptListeners, h } from "./dom.js";

/** @type {WeakMap<Node, string>} */
const keys = new WeakMap();
/** @type {WeakSet<Node>} */
const leftAlone = new WeakSet();
/** The reader or a running action sets these, and a redraw does not. */
const STATE_ATTRIBUTES = ["open", "aria-busy"];

/**
 * Says what an element stands for, so that it is never turned into another thing's.
 * @template {Element} T
 * @param {string} key
 * @param {T} element
 */
export function keyed(key, element) {
  keys.set(element, key);
  return element;
}

/**
 * For an element with a state of its own: a redraw leaves it as it is while the key is the same.
 * @template {Element} T
 * @param {string} key
 * @param {T} element
 */
export function stateful(key, element) {
  leftAlone.add(element);
  return keyed(key, element);
}

/**
 * Like `fill`, for a newer version of the same content.
 * @param {Element} element
 * @param {...Content} children
 */
export const patch = (element, ...children) => patchChildren(element, h("div", "", children));

/**
 * @param {Node} parent
 * @param {Node} newer
 */
function patchChildren(parent, newer) {
  const spare = Array.from(parent.childNodes);
  const wanted = Array.from(newer.childNodes).map((node) => {
    const at = spare.findIndex((old) => isTwin(old, node));
    return at < 0 ? node : update(spare.splice(at, 1)[0], node);
  });
  for (const node of spare) node.remove();
  for (const [at, node] of wanted.entries()) {
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
  }
}

/**
 * @param {Node} old
 * @param {Node} newer
 */
const isTwin = (old, newer) =>
  old.nodeName === newer.nodeName && keys.get(old) === keys.get(newer) && role(old) === role(newer);

/** @param {Node} node */
const role = (node) => node instanceof Element && `${node.id} ${node.classList[0]}`;

/**
 * @param {ChildNode} old
 * @param {ChildNode} newer
 */
function update(old, newer) {
  if (leftAlone.has(old)) return old;
  if (old instanceof Element && newer instanceof Element) {
    copyAttributes(old, newer);
    adoptListeners(old, newer);
    patchChildren(old, newer);
  } else if (old.nodeValue !== newer.nodeValue) {
    old.nodeValue = newer.nodeValue;
  }
  return old;
}

/**
 * @param {Element} old
 * @param {Element} newer
 */
function copyAttributes(old, newer) {
  for (const name of new Set([...old.getAttributeNames(), ...newer.getAttributeNames()])) {
    const value = newer.getAttribute(name);
    if (STATE_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    // The security policy refuses the attribute, but not the property.
    else if (name === "style" && old instanceof HTMLElement) old.style.cssText = value;
    else old.setAttribute(name, value);
  }
}
