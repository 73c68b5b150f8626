// Repeats a read: never two at once, not in a hidden tab, and less often when the server is slow.

import { detailOf } from "./api.js";

/** The shortest rest that `soon` allows between reads. */
const MIN_REST_MS = 2000;
/** A rest lasts at least this many times as long as the read before it. */
const REST_RATIO = 4;
const MAX_FORCED_REST_MS = 10_000;

/** @template T */
export class Poll {
  /** The latest answer, which a failure leaves in place. @type {T | undefined} */
  value;
  /** Why the latest read failed, or "". */
  error = "";

  #options;
  #timer = 0;
  #running = false;
  #outdated = false;
  #hurried = false;
  #ended = 0;
  #took = 0;

  /** @param {{signal: AbortSignal, every: number, read: () => Promise<T>, done: () => void}} options */
  constructor(options) {
    this.#options = options;
    document.addEventListener("visibilitychange", () => this.soon(), { signal: options.signal });
    queueMicrotask(() => this.#run());
  }

  /** Reads at once, and drops the answer of a read under way: the question has changed. */
  now() {
    if (this.#running) this.#outdated = true;
    else this.#run();
  }

  /** Reads after a short rest. A flood of calls costs one read. */
  soon() {
    if (this.#hurried) return;
    this.#hurried = true;
    if (!this.#running) this.#schedule();
  }

  #schedule() {
    const wanted = this.#hurried ? MIN_REST_MS : this.#options.every;
    const rest = Math.max(wanted, Math.min(this.#took * REST_RATIO, MAX_FORCED_REST_MS));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#run(), this.#ended + rest - performance.now());
  }

  async #run() {
    const { signal, read, done } = this.#options;
    clearTimeout(this.#timer);
    this.#hurried = false;
    if (signal.aborted || document.hidden || this.#running) return;
    this.#running = true;
    const began = performance.now();
    const outcome = await read().then(
      (value) => ({ value, error: "" }),
      (error) => ({ value: this.value, error: detailOf(error) }),
    );
    this.#running = false;
    this.#ended = performance.now();
    this.#took = this.#ended - began;
    if (signal.aborted) return;
    if (this.#outdated) {
      this.#outdated = false;
      this.#run();
      return;
    }
    this.value = outcome.value;
    this.error = outcome.error;
    this.#schedule();
    done();
  }
}
