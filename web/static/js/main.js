// Chooses between the sign-in form and the dashboard.

import { call, detailOf, get, session, statusOf } from "./core/api.js";
import { Live } from "./core/live.js";
import { takeToken } from "./core/route.js";
import { applyTheme } from "./core/theme.js";
import { toastFailure } from "./parts/toast.js";
import { shell } from "./shell.js";
import { signIn, signInView } from "./views/signin.js";

const RETRY_MS = 3000;

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
let screen = new AbortController();

/** Ends whatever is on the screen, with its polls and dialogs. */
function nextScreen() {
  screen.abort();
  screen = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  return screen.signal;
}

/** @param {string} role */
function showDashboard(role) {
  const signal = nextScreen();
  session.addEventListener("ended", () => showSignIn("Your session has ended. Sign in again."), { signal });
  app.replaceChildren(shell(new Live(role, signal), signal, signOut));
}

function showSignIn(message = "") {
  const signal = nextScreen();
  document.title = "Sign in · Stickler";
  app.replaceChildren(signInView(message, showDashboard));
  app.querySelector("input")?.focus();
  return signal;
}

async function signOut() {
  // First, or the feed's closing would look like a session that ran out.
  const signal = nextScreen();
  try {
    await call("DELETE", "session");
    showSignIn();
  } catch (error) {
    if (statusOf(error) !== 401) toastFailure(error);
    if (!signal.aborted) resume();
  }
}

/** Uses the cookie, if there is one. A wall screen that loads while the server is away keeps trying. */
async function resume() {
  const { signal } = screen;
  try {
    /** @type {{role: string}} */
    const { role } = await get("session");
    if (!signal.aborted) showDashboard(role);
  } catch (error) {
    if (signal.aborted) return;
    const refused = statusOf(error) === 401;
    const waiting = showSignIn(refused ? "" : detailOf(error));
    if (statusOf(error) === 0) setTimeout(() => waiting.aborted || resume(), RETRY_MS);
  }
}

/** Reports whether the address held a token. */
function followLink() {
  const token = takeToken();
  if (token) {
    nextScreen();
    signIn(token).then(showDashboard, (error) => showSignIn(detailOf(error)));
  }
  return token !== "";
}

applyTheme();
addEventListener("hashchange", followLink);
if (!followLink()) resume();
