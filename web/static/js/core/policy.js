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
export function policyWords(policy, expire = "the table's expiry") {
  const { mode, escalation, memory } = policy;
  if (!escalation?.length) return `Clients are banned ${banLength(policy, expire)}.`;
  const steps = escalation.map((step) => (isEndless(step) ? "for good" : step)).join(", then ");
  const from = mode === "fixed" ? "" : ", counted from the last attempt";
  return `A rule's bans last ${steps}${from}. Each ${memory || "1d"} without a ban forgives one.`;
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
