// Bans and unbans. Keys travel in bodies and queries, because a browser would resolve a key such as ".." in a path.

import { call, detailOf, path, statusOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { shortKey } from "../core/keys.js";
import { holdsAddresses } from "../core/tables.js";
import { ask } from "./dialog.js";
import { toast } from "./toast.js";
import { field, problem, select } from "./widgets.js";

/** @import {Query} from "../core/api.js" */
/** @import {Live} from "../core/live.js" */
/** @import {Outcome, Table} from "../core/types.js" */

export const QUICK_BAN_TTL = "1h";
const VALUE_HINT = "The string as the client sends it, or its key as the lists show it.";

/**
 * Changes a table's entries. If the disk fails, it offers to apply the change in memory.
 * @param {Live} live
 * @param {Table} table
 * @param {{method: string, query?: Query, body?: unknown, say: (count: number) => string, undo?: () => void}} change
 */
async function write(live, table, { method, query, body, say, undo }) {
  /** @param {true} [volatile] */
  async function send(volatile) {
    /** @type {Outcome} */
    const outcome = await call(method, path`tables/${table.name}/entries`, { query: { ...query, volatile }, body });
    toast(say(outcome.count) + (outcome.durable ? "" : " This is not on disk yet."), { undo });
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

/** @param {unknown} error */
const report = (error) => toast(detailOf(error), { failed: true });

/**
 * @param {Live} live
 * @param {Table} table
 * @param {{key: string, ttl?: string, reason?: string}} item
 * @param {() => void} [undo]
 */
function ban(live, table, item, undo) {
  const length = item.ttl === "permanent" ? " permanently" : item.ttl ? ` for ${item.ttl}` : "";
  return write(live, table, {
    method: "POST",
    body: { items: [{ ...item, gpc0: table.ban_at }] },
    say: () => `Banned ${item.key}${length}.`,
    undo,
  });
}

/**
 * @param {Live} live
 * @param {Table} table
 * @param {string} key
 */
export const quickBan = (live, table, key) =>
  ban(live, table, { key, ttl: QUICK_BAN_TTL, reason: "top talker" }, () => unban(live, table, key)).catch(report);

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
    say: (count) => (count ? `${verb} ${key}.` : `${key} had no entry any more.`),
  }).catch(report);

/**
 * @param {Live} live
 * @param {Table} table
 * @param {string} [key] Without it, the dialog asks for one.
 */
export function askToBan(live, table, key) {
  const example = holdsAddresses(table) && "203.0.113.7";
  const client = h("input", {
    name: "key",
    required: true,
    autocomplete: "off",
    autocapitalize: "off",
    placeholder: example,
  });
  const reason = h("input", { name: "reason", maxlength: 500, autocomplete: "off", placeholder: "Optional" });
  const custom = h("input", { name: "ttl", autocomplete: "off", placeholder: "90s, 1h30m, 30d" });
  const customField = field("How long", custom);
  customField.hidden = true;
  /** @type {[string, string][]} */
  const durations = [
    ["10m", "10 minutes"],
    ["1h", "1 hour"],
    ["24h", "24 hours"],
    ["7d", "7 days"],
    ["permanent", "Permanent"],
    ["", table.expire === "never" ? "The table's expiry (never)" : `${table.expire} after its last attempt`],
    ["custom", "Another duration…"],
  ];
  const duration = select("Duration", durations, "1h", (value) => {
    custom.required = value === "custom";
    customField.hidden = !custom.required;
  });
  ask({
    title: `Ban ${key ? shortKey(key) : "a client"}${live.tables.length > 1 ? ` in ${table.name}` : ""}`,
    body: [
      key === undefined && (holdsAddresses(table) ? field("Address", client) : field("Value", client, VALUE_HINT)),
      field("Duration", duration),
      customField,
      field("Reason", reason),
    ],
    confirm: "Ban",
    danger: true,
    action: () =>
      ban(live, table, {
        key: key ?? client.value.trim(),
        ttl: (custom.required ? custom.value.trim() : duration.value) || undefined,
        reason: reason.value.trim() || undefined,
      }),
  });
}

/**
 * @param {Live} live
 * @param {Table} table
 * @param {string} match A range or a hint, or "" for all.
 * @param {number} total How many flagged entries match now.
 */
export function askToClear(live, table, match, total) {
  const entries = (/** @type {number} */ n) => (table.ban_at === 1 ? plural(n, "ban") : plural(n, "entry", "entries"));
  const scope = match ? ` that matches ${match}` : "";
  ask({
    title: `Clear ${entries(total)}?`,
    body: [
      h(
        "p",
        "",
        `This clears every flagged client in ${table.name}${scope}, with permanent bans and any made before you confirm.`,
      ),
      h("p", "", "Those clients are let in at once. It cannot be undone."),
    ],
    confirm: "Clear",
    danger: true,
    action: () =>
      write(live, table, {
        method: "DELETE",
        query: { q: match, flagged: true },
        say: (count) => `Cleared ${entries(count)}.`,
      }),
  });
}
