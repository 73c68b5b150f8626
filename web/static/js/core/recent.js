// The latest events, in bounded memory.

/** @import {FeedEvent, ServerEvent} from "./types.js" */

/** How many refusals are kept, and again how many other events, so that neither pushes the other out. */
const KEPT = 500;
/** A client's refusals are one run until they pause for this long. */
const RUN_PAUSE_MS = 15_000;

/**
 * Whether an event counts a second's refusals, made or held back by a dry run.
 * @param {ServerEvent} event
 */
export const isRefusal = ({ type }) => type === "deny" || type === "reject" || type === "would_deny";

export class RecentEvents {
  /** How many rows have ever been added. */
  added = 0;
  /** By seq. @type {Map<number, FeedEvent>} */
  #events = new Map();
  /** By the seq that began the run. @type {Map<number, FeedEvent>} */
  #refusals = new Map();
  /** The seq of each client's latest run. @type {Map<string, number>} */
  #runs = new Map();

  /** @param {ServerEvent} event */
  add(event) {
    if (isRefusal(event)) this.#addRefusal(event);
    else if (!this.#events.has(event.seq)) this.#keep(this.#events, event);
  }

  /** Newest first. The events are never changed afterwards. */
  list() {
    return [...this.#events.values(), ...this.#refusals.values()].sort((a, b) => b.seq - a.seq);
  }

  /** @param {ServerEvent} event */
  #addRefusal(event) {
    const name = JSON.stringify([event.type, event.table, event.list, event.key, event.rule, event.setting]);
    const run = this.#refusals.get(this.#runs.get(name) ?? -1);
    if (run && Date.parse(event.time) - Date.parse(run.until ?? run.time) < RUN_PAUSE_MS) {
      this.#refusals.set(run.seq, { ...run, count: (run.count ?? 0) + (event.count ?? 0), until: event.time });
      return;
    }
    this.#runs.set(name, event.seq);
    this.#keep(this.#refusals, event);
    if (this.#runs.size <= 4 * KEPT) return;
    for (const [each, seq] of this.#runs) if (!this.#refusals.has(seq)) this.#runs.delete(each);
  }

  /**
   * Trims in batches, which keeps a flood cheap.
   * @param {Map<number, FeedEvent>} kept
   * @param {FeedEvent} event
   */
  #keep(kept, event) {
    this.added++;
    kept.set(event.seq, event);
    if (kept.size < 2 * KEPT) return;
    for (const seq of [...kept.keys()].sort((a, b) => b - a).slice(KEPT)) kept.delete(seq);
  }
}
