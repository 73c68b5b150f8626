// Says what came of an action.

import { h } from "../core/dom.js";
import { button } from "./widgets.js";

const SHOWN_MS = 8000;
const MAX_SHOWN = 3;

/**
 * A failure stays until it is dismissed.
 * @param {string} text
 * @param {{failed?: boolean, undo?: () => void}} [options]
 */
export function toast(text, { failed, undo } = {}) {
  const element = h("div", failed ? "toast failed" : "toast", h("span", "", text));
  const dismiss = () => element.remove();
  if (undo) {
    const once = () => {
      dismiss();
      undo();
    };
    element.append(button("Undo", once, "small"));
  }
  element.append(h("button", { class: "small quiet", "aria-label": "Dismiss", onclick: dismiss }, "×"));

  const toasts = /** @type {HTMLElement} */ (document.getElementById("toasts"));
  toasts.append(element);
  if (toasts.childElementCount > MAX_SHOWN) toasts.firstElementChild?.remove();
  const expire = () => (element.matches(":hover, :focus-within") ? setTimeout(expire, 1000) : dismiss());
  if (!failed) setTimeout(expire, SHOWN_MS);
}
