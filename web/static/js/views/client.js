// One client: whether it is blocked and why, its counters and its history.

import { get, path } from "../core/api.js";
import { foreign, h } from "../core/dom.js";
import { ago, dayAndTime, left, number } from "../core/format.js";
import { isAddress } from "../core/keys.js";
import { patch } from "../core/patch.js";
import { Poll } from "../core/poll.js";
import { counterLabel, countersOf, holdsAddresses, limitOf, whyNoBans } from "../core/tables.js";
import { askToBan, unban } from "../parts/bans.js";
import { eventRow } from "../parts/events.js";
import { empty, facts, heading, limitGauge, panel, problem, tag } from "../parts/widgets.js";

/** @import {Child} from "../core/dom.js" */
/** @import {Live} from "../core/live.js" */
/** @import {Context} from "../core/route.js" */
/** @import {Entry, Explanation, Reason, Table} from "../core/types.js" */

/** @type {Record<string, string>} */
const CAUSES = {
  rule: "Banned by a rule",
  admin: "Banned by an operator",
  limit: "Over a limit",
  config: "Refused by the config",
};

/**
 * The server tries its rules only for an address.
 * @param {Explanation} explanation
 */
function standing({ key, blocked }) {
  if (blocked) return { mark: tag("Blocked", "bad solid"), summary: "The proxy refuses this client." };
  if (isAddress(key))
    return { mark: tag("Not blocked", "good"), summary: "No ban, limit or rule refuses this address now." };
  return { mark: tag("Not banned"), summary: "A limit may still refuse it: see its counters." };
}

/** @param {Reason} reason */
function reasonCard({ source, reason, table, frontend, since, expires_at, sliding, refused }) {
  const ifAway = sliding || source === "limit" ? ", if it keeps away" : "";
  /** @type {[string, Child][]} */
  const pairs = [
    ["Since", since && `${dayAndTime(since)} (${ago(since)})`],
    ["Ends", expires_at ? `in ${left(expires_at)}${ifAway}` : "Never"],
    ["Refused", refused !== undefined && number(refused)],
    ["Table", table],
    ["Frontend", frontend],
  ];
  return h(
    "section",
    "panel verdict bad",
    h("h2", "", CAUSES[source] ?? source),
    h("p", "", foreign(reason, source === "admin" ? undefined : "code")),
    facts(pairs.filter(([, value]) => value)),
  );
}

/**
 * @param {Live} live
 * @param {Table} table
 * @param {string} key
 * @param {Entry | undefined} entry
 */
function tablePanel(live, table, key, entry) {
  const keyed = (/** @type {string} */ label, /** @type {() => void} */ onclick, className = "") =>
    h("button", { "data-key": label, class: className, onclick }, label);
  const actions = [
    entry?.banned && keyed("Unban", () => unban(live, table, key), "primary"),
    entry && !entry.banned && keyed("Reset counters", () => unban(live, table, key, "Reset")),
    !whyNoBans(table) && keyed(entry?.banned ? "Change ban…" : "Ban…", () => askToBan(live, table, key)),
  ];
  /** @param {Entry} found */
  const counters = (found) =>
    facts([
      ...countersOf(live.thresholds, table).map((counter) => {
        const limit = counter !== "gpc0" && limitOf(live.thresholds, table, counter);
        const reading = limit ? limitGauge(Number(found[counter] ?? 0), limit) : number(found[counter]);
        return /** @type {[string, Child]} */ ([counterLabel(table, counter), reading]);
      }),
      ["Last seen", ago(found.last_seen)],
      ["Entry ends", found.expires_at ? `in ${left(found.expires_at)}` : "Never"],
    ]);
  return panel(
    `Table ${table.name}`,
    live.canWrite ? actions : [],
    entry ? counters(entry) : empty("No entry", "The table has not counted this client lately."),
    live.canWrite && whyNoBans(table) && h("footer", "", whyNoBans(table)),
  );
}

/**
 * @param {Live} live
 * @param {Explanation} explanation
 */
function historyPanel(live, { key, history, history_error }) {
  const rows = history.map((event) => eventRow(event, { dated: true, withTable: live.tables.length > 1 }));
  return panel(
    "History",
    [rows.length > 0 && h("a", { href: path`#/history?key=${key}` }, "Search it all")],
    problem(history_error ?? ""),
    rows.length > 0 && h("ol", "events dated whole", rows),
    !rows.length && !history_error && empty("Nothing on record", "This client's bans and unbans would be listed here."),
  );
}

/** @param {Context} context */
export function clientView({ live, route, signal }) {
  const root = h("div", { id: "client", class: "stack" });
  /** @type {Poll<Explanation>} */
  const poll = new Poll({ signal, every: 2000, read: () => get(path`explain/${route.argument}`), done: draw });

  function draw() {
    const found = poll.value;
    const failure = h("div", "", (!found || live.link !== "down") && problem(poll.error));
    if (!found) {
      patch(
        root,
        heading(foreign(route.argument), poll.error ? "This client cannot be looked up." : "Loading…"),
        failure,
      );
      return;
    }
    const { key, reasons } = found;
    const entries = new Map(Object.entries(found.entries));
    const tables = live.tables.filter((table) => entries.has(table.name) || holdsAddresses(table) === isAddress(key));
    const { mark, summary } = standing(found);
    const title = h("span", "title", foreign(key), mark);
    const widened = key === route.argument ? "" : ` ${route.argument} is counted under this key.`;
    patch(
      root,
      heading(title, summary + widened),
      failure,
      h("div", "stack", reasons.map(reasonCard)),
      h(
        "div",
        "split",
        h(
          "div",
          "stack",
          tables.map((table) => tablePanel(live, table, key, entries.get(table.name))),
        ),
        historyPanel(live, found),
      ),
    );
  }

  live.on("tick", signal, draw);
  live.on("write", signal, () => poll.now());
  draw();
  return root;
}
