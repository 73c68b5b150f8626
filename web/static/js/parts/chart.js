// Passed, denied and rejected traffic, as stacked bars.

import { now } from "../core/clock.js";
import { h, svg } from "../core/dom.js";
import { clockTime, compact, rate } from "../core/format.js";
import { patch } from "../core/patch.js";
import { recall, remember } from "../core/prefs.js";
import { panel, percent, select } from "./widgets.js";

/** @import {Context} from "../core/route.js" */
/** @import {ServerEvent} from "../core/types.js" */

/**
 * @typedef {{start: number, seconds: number, passed: number, denied: number, rejected: number,
 *   would_deny: number}} Bucket Sums.
 */

export const VERDICTS = /** @type {const} */ ([
  { name: "passed", label: "Passed", tone: "good" },
  { name: "denied", label: "Denied", tone: "warn" },
  { name: "rejected", label: "Rejected", tone: "bad" },
]);
/** What a dry run lets off is no verdict: it has passed, and so is drawn over the bars and not on top of them. */
export const SPARED = /** @type {const} */ ({ name: "would_deny", label: "Would deny", tone: "dry" });
const SERIES = [...VERDICTS, SPARED];
const RANGES = /** @type {const} */ ([
  { label: "2 minutes", bars: 60, step: 2000, tick: 30_000 },
  { label: "5 minutes", bars: 100, step: 3000, tick: 60_000 },
  { label: "10 minutes", bars: 120, step: 5000, tick: 120_000 },
]);

/**
 * Buckets keep to the clock, so a bar holds its height as it moves left.
 * @param {ServerEvent[]} traffic
 * @param {{bars: number, step: number}} range
 * @returns {Bucket[]}
 */
function toBuckets(traffic, { bars, step }) {
  const first = Math.floor((now() - 1000) / step) - bars + 1;
  const buckets = Array.from({ length: bars }, (_, i) => {
    return { start: (first + i) * step, seconds: 0, passed: 0, denied: 0, rejected: 0, would_deny: 0 };
  });
  for (const second of traffic) {
    const bucket = buckets[Math.floor(Date.parse(second.time) / step) - first];
    if (!bucket) continue;
    bucket.seconds++;
    for (const { name } of SERIES) bucket[name] += second[name] ?? 0;
  }
  return buckets;
}

/**
 * The top of an axis with four round steps.
 * @param {number} highest
 */
function axisTop(highest) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(highest / 4, 1)));
  const steps = unit === 1 ? [1, 2, 3, 4, 5, 6, 8] : [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
  return 4 * unit * (steps.find((step) => 4 * unit * step >= highest) ?? 10);
}

/**
 * @param {string} tone
 * @param {[base: number, height: number][]} bars
 * @param {number} top That of the axis.
 */
function layerPath(tone, bars, top) {
  const scaled = (/** @type {number} */ n) => ((n / top) * 100).toFixed(2);
  const shapes = bars.map(([base, height], i) =>
    height ? `M${i + 0.14} ${scaled(top - base)}v-${scaled(height)}h.72v${scaled(height)}z` : "",
  );
  return svg("path", { class: tone, d: shapes.join("") });
}

/** @param {Context} context */
export function chartPanel({ live, signal }) {
  const help = "Traffic per second by verdict. The arrow keys read each bar.";
  const plot = h("div", { class: "plot", tabindex: 0, role: "img", "aria-label": help });
  const legend = h("div", "legend");
  const spoken = h("span", { class: "unseen", "aria-live": "polite" });
  const hidden = new Set();
  const rangeOf = (/** @type {string} */ name) => RANGES.find(({ label }) => label === name) ?? RANGES[1];
  // A server that has just started would leave most of a longer range blank.
  const isNew = now() - Date.parse(live.status?.started_at ?? "") < 120_000;
  let range = rangeOf(recall("range") || (isNew ? RANGES[0].label : ""));
  let pointed = -1;

  function draw() {
    const buckets = toBuckets(live.traffic, range);
    const shown = VERDICTS.filter(({ name }) => !hidden.has(name));
    const heights = buckets.map((bucket) => shown.map(({ name }) => bucket[name] / (bucket.seconds || 1)));
    const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
    const isDry = live.dryThresholds.length > 0 || buckets.some((bucket) => bucket.would_deny > 0);
    const series = isDry ? SERIES : VERDICTS;
    const spared = buckets.map((bucket) => (hidden.has(SPARED.name) ? 0 : bucket.would_deny / (bucket.seconds || 1)));
    const highest = Math.max(...heights.map(sum), ...spared);
    const top = axisTop(highest);

    const paths = shown.map(({ tone }, layer) =>
      layerPath(
        tone,
        heights.map((stack) => [sum(stack.slice(0, layer)), stack[layer] ?? 0]),
        top,
      ),
    );
    const bucket = buckets[pointed];
    patch(
      plot,
      [0, 1, 2, 3, 4].map((i) =>
        h("span", { class: "rule", style: `bottom: ${i * 25}%` }, h("span", "", compact((top * i) / 4))),
      ),
      svg(
        "svg",
        { viewBox: `0 0 ${range.bars} 100`, preserveAspectRatio: "none" },
        svg("rect", { class: "cursor", x: pointed, width: bucket ? 1 : 0, height: 100 }),
        paths,
        isDry &&
          layerPath(
            SPARED.tone,
            spared.map((height) => [0, height]),
            top,
          ),
      ),
      h("div", "", timeLabels(buckets)),
      highest === 0 && h("p", "silent", `No traffic to show in the last ${range.label}`),
      bucket && tooltip(bucket, series),
    );
    patch(legend, series.map(legendButton));
  }

  /** @param {Bucket[]} buckets */
  function timeLabels(buckets) {
    return buckets.map(({ start }, i) => {
      const share = i / range.bars;
      if (start % range.tick !== 0 || share < 0.04 || share > 0.96) return null;
      const text = range.tick < 60_000 ? clockTime(start) : clockTime(start).slice(0, 5);
      return h("span", { class: "mark", style: `left: ${percent(share)}` }, text);
    });
  }

  /**
   * @param {Bucket} bucket
   * @param {Readonly<typeof SERIES>} series
   */
  function tooltip(bucket, series) {
    const share = (pointed + 0.5) / range.bars;
    const lines = series.map(({ name, label, tone }) =>
      h("div", "", h("span", `key ${tone}`, ` ${label} `), h("b", "", `${rate(bucket[name] / bucket.seconds)}/s`)),
    );
    return h(
      "div",
      { class: "tooltip", style: share < 0.5 ? `left: ${percent(share)}` : `right: ${percent(1 - share)}` },
      h("span", "muted", clockTime(bucket.start)),
      bucket.seconds ? lines : h("div", "", " No data"),
    );
  }

  /** @param {typeof SERIES[number]} verdict */
  function legendButton({ name, label, tone }) {
    function onclick() {
      if (!hidden.delete(name)) hidden.add(name);
      draw();
    }
    const props = { class: "quiet small", "aria-pressed": String(!hidden.has(name)), onclick };
    return h("button", props, h("span", `key ${tone}`, label));
  }

  /** @param {number} index */
  function point(index) {
    if (index === pointed) return;
    pointed = index;
    draw();
  }

  plot.onpointermove = plot.onpointerdown = (event) => {
    const box = plot.getBoundingClientRect();
    point(Math.floor(((event.clientX - box.left) / box.width) * range.bars));
  };
  plot.onpointerleave = plot.onblur = () => point(-1);
  plot.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    event.preventDefault();
    point(pointed < 0 ? range.bars - 1 : (pointed + move + range.bars) % range.bars);
    patch(spoken, plot.querySelector(".tooltip")?.textContent);
  };
  const ranges = select(
    "Time shown",
    RANGES.map(({ label }) => [label, label]),
    range.label,
    (label) => {
      remember("range", label);
      range = rangeOf(label);
      draw();
    },
  );
  live.on("tick", signal, draw);
  draw();
  const section = panel(
    `Traffic per second${live.status?.cluster ? " on this node" : ""}`,
    [legend, ranges],
    plot,
    spoken,
  );
  section.classList.add("traffic");
  return section;
}
