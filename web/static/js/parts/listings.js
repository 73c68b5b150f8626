// Puts addresses and ranges on a list, and takes them off.

import { call, path } from "../core/api.js";
import { now } from "../core/clock.js";
import { ask } from "./dialog.js";
import { lengthWords, termsFields } from "./terms.js";
import { toast, toastFailure } from "./toast.js";
import { field, textInput } from "./widgets.js";

/** @import {Live} from "../core/live.js" */
/** @import {List, ListEntry} from "../core/types.js" */
/** @import {Terms} from "./terms.js" */

/** @typedef {Pick<List, "name" | "action">} Target A list, which its first entry creates if need be. */

/** @type {Target} */
export const DENYLIST = { name: "denylist", action: "deny" };
/** @type {Target} */
export const ALLOWLIST = { name: "allowlist", action: "allow" };

/**
 * @param {Live} live
 * @param {Target} list
 * @param {string} range
 * @param {Terms} terms
 * @param {() => void} [undo]
 */
export async function addListing(live, { name, action }, range, terms, undo) {
  /** @type {ListEntry} */
  const entry = await call("PUT", path`lists/${name}/entries/${range}`, { query: { action }, body: terms });
  const verb = action === "allow" ? "Allowed" : "Banned";
  const text = `${verb} ${entry.prefix} ${lengthWords(terms.ttl ?? "permanent")}, on list ${name}.`;
  toast(text, { warnings: entry.warnings, undo });
  live.refresh();
}

/**
 * It does not say "unbanned", since another entry or a table may still hold the range.
 * @param {Live} live
 * @param {Target} list
 * @param {Pick<ListEntry, "prefix" | "reason" | "expires_at">} entry
 */
export async function removeListing(live, list, { prefix, reason, expires_at }, undoable = true) {
  function undo() {
    const ttl = expires_at ? `${Math.max(1, Math.round((Date.parse(expires_at) - now()) / 1000))}s` : undefined;
    addListing(live, list, prefix, { ttl, reason }).catch(toastFailure);
  }
  try {
    await call("DELETE", path`lists/${list.name}/entries/${prefix}`);
    toast(`Removed ${prefix} from list ${list.name}.`, undoable ? { undo } : {});
    live.refresh();
  } catch (error) {
    toastFailure(error);
  }
}

/**
 * @param {Live} live
 * @param {Target} list
 * @param {string} [range] What the dialog starts with.
 */
export function askToList(live, list, range) {
  const allows = list.action === "allow";
  const input = textInput("prefix", { required: true, value: range, placeholder: "198.51.100.0/24" });
  const effect = allows ? "It is still counted, but no ban or limit applies to it." : "It is refused at once.";
  const terms = termsFields();
  ask({
    title: `Add to ${list.name}`,
    body: [field("Address or range", input, effect), ...terms.fields],
    confirm: allows ? "Allow" : "Ban",
    danger: !allows,
    action: () => addListing(live, list, input.value.trim(), terms.read()),
  });
}
