// Clients' keys: addresses, and the hint~hash that stands for a string.

import { get, path } from "./api.js";

/** @param {string} text */
export const isAddress = (text) => /^(\d+(\.\d+){3}|[\da-f]*:[\da-f:.]*:[\da-f:.]*)(\/\d+)?$/i.test(text);

/**
 * Whether text is a CIDR range of more than one address.
 * @param {string} text
 */
export const isRange = (text) => isAddress(text) && text.includes("/") && !/^[\d.]+\/32$|\/128$/.test(text);

/** @param {string} text */
const isHashed = (text) => /^\w{0,6}~[\da-f]{20}$/.test(text);

/**
 * Whether text may go in the page's address. Any other may be a secret, such as an API key.
 * @param {string} text
 */
export const isKey = (text) => isAddress(text) || isHashed(text);

/**
 * Enough of a key to tell it from its neighbours.
 * @param {string} key
 */
export const shortKey = (key) => (isHashed(key) ? `${key.slice(0, -12)}…` : key);

/**
 * Trades a string for its key.
 * @param {string} text
 */
export async function keyOf(text) {
  if (isKey(text)) return text;
  /** @type {{key: string}} */
  const { key } = await get(path`explain/${text}`);
  return key;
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
