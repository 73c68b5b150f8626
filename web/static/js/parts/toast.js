// Says what came of an action.

import { detailOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { button } from "./widgets.js";

const SHOWN_MS = 8000;
const MAX_SHOWN = 3;
const MAX_WARNINGS = 3;

/**
 * A failure or a warning stays until it is dismissed, which the returned function also does.
 * @param {string} text
 * @param {{failed?: boolean, warnings?: string[], undo?: () => void}} [options]
 */
export function toast(text, { failed, warnings = [], undo } = {}) {
  const caveats = warnings.slice(0, MAX_WARNINGS).map((warning) => h("p", "caveat", `Warning: ${warning}.`));
  const more = warnings.length > MAX_WARNINGS && h("p", "caveat", "There are more warnings.");
  const tone = failed ? "failed" : caveats.length ? "warn" : "";
  const element = h("div", `toast ${tone}`, h("div", "", text, caveats, more));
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
  if (!tone) setTimeout(expire, SHOWN_MS);
  return dismiss;
}

/** @param {unknown} error */
export const toastFailure = (error) => toast(detailOf(error), { failed: true });
