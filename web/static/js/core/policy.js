// A table's ban policy, in words.

/** @import {BanPolicy} from "./types.js" */

/** @param {string} length */
const isEndless = (length) => length === "permanent" || length === "never";

/**
 * How long a ban lasts if nothing else says so: "permanently", "for 1h" or "until 1h after the last attempt".
 * @param {BanPolicy} policy
 * @param {string} expire The table's.
 */
export function banLength({ mode, duration }, expire) {
  const length = duration || expire;
  if (isEndless(length)) return "permanently";
  return mode === "fixed" ? `for ${length}` : `until ${length} after the last attempt`;
}

/**
 * @param {BanPolicy} policy
 * @param {string} [expire] The table's, if it is known.
 */
export function policyWords({ mode, duration, escalation, memory }, expire = "as long as the table's expiry") {
  const from = mode === "fixed" ? "" : ", counted from the last attempt";
  const lasts = (/** @type {string} */ length) => (isEndless(length) ? "are permanent" : `last ${length}${from}`);
  if (!escalation?.length) return `Bans ${lasts(duration || expire)}.`;
  const steps = escalation.map((step) => (isEndless(step) ? "ever" : step)).join(", then ");
  const others = duration ? ` Operators' bans ${lasts(duration)}.` : "";
  return `Rules ban for ${steps}${from}. One offence is forgiven after ${memory || "1d"} without a ban.${others}`;
}

/**
 * Reads a policy as an event has it: "fixed duration=1h escalation=1m,10m memory=1d".
 * @param {string} text
 * @returns {BanPolicy}
 */
export function parsePolicy(text) {
  const [mode, ...words] = text.split(" ");
  const { duration, escalation, memory } = Object.fromEntries(words.map((word) => word.split("=")));
  return { mode, duration, escalation: escalation?.split(","), memory };
}
