// The latest stored events of one client or range.

import { path } from "../core/api.js";
import { h } from "../core/dom.js";
import { eventRow } from "./events.js";
import { empty, panel, problem } from "./widgets.js";

/** @import {Live} from "../core/live.js" */
/** @import {Explanation} from "../core/types.js" */

/**
 * @param {Live} live
 * @param {Pick<Explanation, "key" | "history" | "history_error">} explanation
 */
export function historyPanel(live, { key, history, history_error }) {
  const rows = history.map((event) => eventRow(event, { dated: true, withTable: live.tables.length > 1 }));
  return panel(
    "History",
    [rows.length > 0 && h("a", { href: path`#/history?key=${key}` }, "Search it all")],
    problem(history_error ?? ""),
    rows.length > 0 && h("ol", "events dated whole", rows),
    !rows.length && !history_error && empty("Nothing on record", "Its bans and unbans would be listed here."),
  );
}
