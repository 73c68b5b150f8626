// Follows the feed's WebSocket, and resumes it after any break.

import { session } from "./api.js";

/** @import {ServerEvent} from "./types.js" */

const SIGNED_OUT = 1008;
/** A traffic event comes each second, so this much silence is a dead link. */
const SILENCE_MS = 10_000;
const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 5000;

/**
 * @param {{signal: AbortSignal, since: number, onEvent: (event: ServerEvent) => void,
 *   onLink: (up: boolean) => void}} options
 */
export function followFeed({ signal, since, onEvent, onLink }) {
  /** @type {WebSocket | undefined} */
  let socket;
  let heard = 0;
  let timer = 0;
  let retry = FIRST_RETRY_MS;

  function connect() {
    heard = performance.now();
    socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/api/v1/feed?since=${since}`);
    socket.onopen = () => onLink(true);
    socket.onmessage = ({ data }) => {
      /** @type {ServerEvent} */
      const event = JSON.parse(data);
      heard = performance.now();
      retry = FIRST_RETRY_MS;
      since = event.seq;
      onEvent(event);
    };
    socket.onclose = ({ code }) => (code === SIGNED_OUT ? session.dispatchEvent(new Event("ended")) : reconnect());
  }

  function hangUp() {
    clearTimeout(timer);
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    socket = undefined;
  }

  function reconnect() {
    hangUp();
    onLink(false);
    timer = setTimeout(connect, retry * (0.75 + Math.random() / 2));
    retry = Math.min(retry * 2, LAST_RETRY_MS);
  }

  const watchdog = setInterval(() => socket && performance.now() - heard > SILENCE_MS && reconnect(), 2000);
  signal.addEventListener("abort", () => {
    clearInterval(watchdog);
    hangUp();
  });
  connect();
}
