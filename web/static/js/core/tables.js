// What a table's description implies.

/** @import {Table, Threshold} from "./types.js" */

/**
 * Why a client cannot be banned in this table, or "".
 * @param {Table} table
 */
export function whyNoBans(table) {
  if (!table.stores.includes("gpc0")) return `${table.name} does not store gpc0, so it cannot hold a ban.`;
  if (table.ban_at === 0) return `No rule refuses a client by its gpc0 in ${table.name}, so a ban would do nothing.`;
  return "";
}

/** @param {Table} table */
export const holdsAddresses = (table) => table.type.startsWith("ip");

/**
 * @param {Table} table
 * @param {string} counter
 */
export const counterLabel = (table, counter) =>
  table.periods?.[counter] ? `${counter}(${table.periods[counter]})` : counter;

/**
 * The lowest reading of a counter that meets an upper limit, if it has one.
 * @param {Threshold[]} thresholds
 * @param {Table} table
 * @param {string} counter
 */
export function limitOf(thresholds, table, counter) {
  const limits = thresholds
    .filter((t) => t.counter === counter && (t.table ?? table.name) === table.name)
    .filter((t) => t.operator === "ge" || t.operator === "gt")
    .map((t) => (t.operator === "gt" ? t.value + 1 : t.value))
    .filter((limit) => limit > 0);
  return limits.length ? Math.min(...limits) : undefined;
}

/**
 * A table's counters, the most telling first: those with a limit, then rates, and gpc0 last.
 * @param {Threshold[]} thresholds
 * @param {Table} table
 */
export function countersOf(thresholds, table) {
  const rank = (/** @type {string} */ counter) =>
    counter === "gpc0" ? -1 : (limitOf(thresholds, table, counter) ? 2 : 0) + (counter.endsWith("_rate") ? 1 : 0);
  return table.stores.toSorted((a, b) => rank(b) - rank(a));
}

/**
 * Turns the start of an IPv4 address, such as "203.0", into the range that it stands for.
 * @param {string} text
 */
export function toRange(text) {
  if (!/^\d{1,3}(\.\d{1,3}){0,2}\.?$/.test(text)) return text;
  const octets = text.split(".").filter(Boolean);
  return `${[...octets, 0, 0, 0].slice(0, 4).join(".")}/${octets.length * 8}`;
}
