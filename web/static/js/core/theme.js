// The theme follows the system until the switch says otherwise.

import { recall, remember } from "./prefs.js";

export function applyTheme() {
  document.documentElement.dataset.theme = recall("theme");
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (recall("theme") || system) === "dark" ? "light" : "dark";
  remember("theme", next === system ? "" : next);
  applyTheme();
}
