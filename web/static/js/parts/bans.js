// Bans and unbans. Keys travel in bodies and queries, because a browser would resolve a key such as ".." in a path.

import { call, detailOf, get, path, statusOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { entries, plural } from "../core/format.js";
import { isRange, shortKey } from "../core/keys.js";
import { patch } from "../core/patch.js";
import { banLength } from "../core/policy.js";
import { addressBanTable, holdsAddresses, whyNoBans } from "../core/tables.js";
import { ask } from "./dialog.js";
import { addListing, DENYLIST, removeListing } from "./listings.js";
import { lengthWords, termsFields } from "./terms.js";
import { toast, toastFailure } from "./toast.js";
import { field, problem, textInput } from "./widgets.js";

/** @import {Query} from "../core/api.js" */
/** @import {Live} from "../core/live.js" */
/** @import {Explanation, Outcome, Table} from "../core/types.js" */
/** @import {Terms} from "./terms.js" */

/** @typedef {{text: string, warnings?: string[]}} Notice */

export const QUICK_BAN_TTL = "1h";
const VALUE_HINT = "The string as the client sends it, or its key as the lists show it.";

/**
 * Changes a table's entries. If the disk fails, it offers to apply the change in memory.
 * @param {Live} live
 * @param {Table} table
 * @param {{method: string, query?: Query, body?: unknown, say: (count: number) => Notice | Promise<Notice>,
 *   undo?: () => void}} change
 */
async function write(live, table, { method, query, body, say, undo }) {
  /** @param {true} [volatile] */
  async function send(volatile) {
    /** @type {Outcome} */
    const outcome = await call(method, path`tables/${table.name}/entries`, { query: { ...query, volatile }, body });
    const { text, warnings = outcome.warnings } = await say(outcome.count);
    toast(text + (outcome.durable ? "" : " This is not on disk yet."), { warnings, undo });
    live.refresh();
  }
  try {
    await send();
  } catch (error) {
    if (statusOf(error) !== 503) throw error;
    let applied = false;
    await ask({
      title: "The change could not be saved",
      body: [
        problem(detailOf(error)),
        h("p", "", "It can take effect now and be written when the disk recovers. A restart before then loses it."),
      ],
      confirm: "Apply without saving",
      action: async () => {
        await send(true);
        applied = true;
      },
    });
    if (!applied) throw error;
  }
}

/**
 * Whether the clients of a table can be banned. An address always can, on the deny list if nowhere else.
 * @param {Table} table
 */
export const canBan = (table) => holdsAddresses(table) || !whyNoBans(table);

/**
 * The table that takes the ban on a client of this one. Without any, the deny list does.
 * @param {Live} live
 * @param {Table | undefined} table
 */
export const banTable = (live, table) => (table && !whyNoBans(table) ? table : addressBanTable(live.tables));

/**
 * @param {Live} live
 * @param {Table} table
 * @param {string} key
 * @param {Terms} terms
 * @param {() => void} [undo]
 */
function ban(live, table, key, terms, undo) {
  const length = terms.ttl ? lengthWords(terms.ttl) : banLength(table.ban_policy, table.expire);
  return write(live, table, {
    method: "POST",
    body: { items: [{ key, ...terms, gpc0: table.ban_at }] },
    say: () => ({ text: `Banned ${key} ${length}.` }),
    undo,
  });
}

/**
 * @param {Live} live
 * @param {Table} seenIn
 * @param {string} key
 */
export function quickBan(live, seenIn, key) {
  const table = banTable(live, seenIn);
  const terms = { ttl: QUICK_BAN_TTL, reason: "top talker" };
  const unlist = () => removeListing(live, DENYLIST, { prefix: key, reason: terms.reason, expires_at: null }, false);
  const done = table
    ? ban(live, table, key, terms, () => unban(live, table, key))
    : addListing(live, DENYLIST, key, terms, unlist);
  return done.catch(toastFailure);
}

/**
 * The deny lists that still refuse a client, in words.
 * @param {string} key
 */
async function stillDenied(key) {
  try {
    /** @type {Explanation} */
    const { reasons } = await get(path`explain/${key}`);
    return reasons.flatMap(({ list, prefix }) => (list ? `list ${list} still denies ${prefix}` : []));
  } catch {
    return ["the deny lists could not be checked, and one may still hold it"];
  }
}

/**
 * Removes the client's entry, with its ban and its rates.
 * @param {Live} live
 * @param {Table} table
 * @param {string} key
 */
export const unban = (live, table, key, verb = "Unbanned") =>
  write(live, table, {
    method: "DELETE",
    query: { key: [key] },
    say: async (count) => {
      const warnings = holdsAddresses(table) ? await stillDenied(key) : [];
      const done = warnings.length ? `Removed ${key} from table ${table.name}.` : `${verb} ${key}.`;
      return { text: count ? done : `${key} had no entry any more.`, warnings };
    },
  }).catch(toastFailure);

/**
 * @param {Live} live
 * @param {Table | undefined} seenIn
 * @param {string} [key] Without it, the dialog asks for a client or a range.
 */
export function askToBan(live, seenIn, key) {
  const usual = banTable(live, seenIn);
  const takesAddresses = !usual || holdsAddresses(usual);
  const client = textInput("key", { required: true, placeholder: takesAddresses && "203.0.113.7 or 198.51.100.0/24" });
  const place = h("span", { role: "status" });
  const terms = termsFields();
  const chosenTable = () => (takesAddresses && isRange(client.value.trim()) ? undefined : usual);

  function draw() {
    const table = chosenTable();
    terms.offerPolicy(table && `By policy: ${banLength(table.ban_policy, table.expire)}`);
    patch(place, table ? `It goes in table ${table.name}.` : `It goes on the list ${DENYLIST.name}.`);
  }

  client.oninput = draw;
  draw();
  const who = takesAddresses ? field("Address or range", client, place) : field("Value", client, VALUE_HINT);
  const where = usual && live.tables.length > 1 && (key || !takesAddresses) ? ` in ${usual.name}` : "";
  ask({
    title: `Ban ${key ? shortKey(key) : "a client"}${where}`,
    body: [key === undefined && who, ...terms.fields],
    confirm: "Ban",
    danger: true,
    action: () => {
      const table = chosenTable();
      const target = key ?? client.value.trim();
      return table ? ban(live, table, target, terms.read()) : addListing(live, DENYLIST, target, terms.read());
    },
  });
}

/**
 * @param {Live} live
 * @param {Table} table
 * @param {string} match A range or a hint, or "" for all.
 * @param {number} total How many flagged entries match now.
 */
export function askToClear(live, table, match, total) {
  const counted = (/** @type {number} */ n) => (table.ban_at === 1 ? plural(n, "ban") : entries(n));
  const scope = match ? ` that matches ${match}` : "";
  ask({
    title: `Clear ${counted(total)}?`,
    body: [
      h(
        "p",
        "",
        `This clears every flagged client in ${table.name}${scope}, with permanent bans and any made before you confirm.`,
      ),
      h("p", "", "Those clients are let in at once, unless a deny list holds them. It cannot be undone."),
    ],
    confirm: "Clear",
    danger: true,
    action: () =>
      write(live, table, {
        method: "DELETE",
        query: { q: match, flagged: true },
        say: (count) => ({ text: `Cleared ${counted(count)}.` }),
      }),
  });
}
