// The first screen: what is happening now.

import { now } from "../core/clock.js";
import { h } from "../core/dom.js";
import { compact, number, rate } from "../core/format.js";
import { patch } from "../core/patch.js";
import { chartPanel, VERDICTS } from "../parts/chart.js";
import { feedPanel } from "../parts/feed.js";
import { talkersPanel } from "../parts/talkers.js";

/** @import {Child} from "../core/dom.js" */
/** @import {Live} from "../core/live.js" */
/** @import {Context} from "../core/route.js" */

/** The headline rates are the mean of this many seconds. */
const MEAN_OF = 5;
const NOUNS = { passed: "requests", denied: "requests", rejected: "connections" };

/**
 * @param {Child} label
 * @param {Child[]} figure
 * @param {Child} note
 */
const headline = (label, figure, note) =>
  h("div", "", h("dt", "", label), h("dd", "figure", figure), h("dd", "muted", note));

/** @param {Live} live */
function headlines(live) {
  const seconds = live.traffic.slice(-MEAN_OF).filter(({ time }) => now() - Date.parse(time) < 2 * MEAN_OF * 1000);
  const totals = live.status?.totals ?? {};
  const latest = seconds.at(-1);
  const tracked = live.tables.reduce((sum, table) => sum + table.used, 0);
  return [
    ...VERDICTS.map(({ name, label, tone }) => {
      const mean = seconds.reduce((sum, second) => sum + (second[name] ?? 0), 0) / seconds.length;
      const figure = latest && live.link !== "down" ? [rate(mean), h("small", "", "/s")] : ["–"];
      return headline(h("span", `key ${tone}`, label), figure, `${compact(totals[name] ?? 0)} ${NOUNS[name]} in all`);
    }),
    headline(
      "Banned now",
      [h("a", { href: "#/blacklist" }, number(latest?.banned ?? totals.banned))],
      `${number(tracked)} tracked`,
    ),
    headline(
      "Open connections",
      [number(latest?.open_connections ?? totals.open_connections)],
      `limit ${number(totals.max_connections)}`,
    ),
  ];
}

/** @param {Context} context */
export function overviewView(context) {
  const figures = h("dl", "panel headlines");
  const draw = () => patch(figures, headlines(context.live));
  context.live.on("tick", context.signal, draw);
  draw();
  return h(
    "div",
    "stack",
    h("h1", "unseen", "Overview"),
    figures,
    chartPanel(context),
    h("div", "overview", talkersPanel(context), feedPanel(context)),
  );
}
