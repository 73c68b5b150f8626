// Updates the page in place, so that a refresh keeps focus, selection and scroll.

import { toNodes } from "./dom.js";

/** @import {Child} from "./dom.js" */

/**
 * Makes parent's children look like these. An element with a `data-key` is matched by it, and any other by its
 * position. Of the handlers only `onclick` is carried over, so keep form fields outside what is patched.
 * @param {HTMLElement} parent
 * @param {(Child | Child[])[]} children
 */
export function patch(parent, ...children) {
  const focused = document.activeElement;
  const lineage = [];
  for (let each = focused; each && parent.contains(each); each = each.parentElement) lineage.push(each);
  patchChildren(parent, toNodes(children));
  if (document.activeElement === focused) return;
  // If the element is gone, what held it takes the focus. On a neighbour, the next Enter would act on another client.
  const heir = lineage.find((each) => each.isConnected);
  if (!(heir instanceof HTMLElement)) return;
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") : null);

/**
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
  const present = [...parent.childNodes];
  const keyed = new Map(present.map((node) => [keyOf(node), node]));
  const unkeyed = present.filter((node) => keyOf(node) === null);
  const nodes = wanted.map((next) => {
    const key = keyOf(next);
    const old = key === null ? unkeyed.shift() : keyed.get(key);
    if (old?.nodeName !== next.nodeName) return next;
    patchNode(old, next);
    return old;
  });
  const kept = new Set(nodes);
  for (const node of present) if (!kept.has(node)) node.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/**
 * @param {Node} old
 * @param {Node} next
 */
function patchNode(old, next) {
  if (!isElement(old) || !isElement(next)) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    // Taking tabindex away would drop an inherited focus.
    if (!next.hasAttribute(name) && name !== "tabindex") old.removeAttribute(name);
  }
  for (const name of next.getAttributeNames()) {
    const value = next.getAttribute(name) ?? "";
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  old.onclick = next.onclick;
  patchChildren(old, [...next.childNodes]);
}

/** @param {Node} node */
function isElement(node) {
  return node instanceof HTMLElement || node instanceof SVGElement;
}
