// Trades a token for a cookie. The token itself is never stored.

import { call, detailOf, statusOf } from "../core/api.js";
import { form, h } from "../core/dom.js";
import { patch } from "../core/patch.js";
import { remember } from "../core/prefs.js";
import { brand, field, nameInput, problem } from "../parts/widgets.js";

const WRONG_TOKEN = "That token is wrong. Copy it again from admin.token in the data directory.";

/**
 * Returns the token's role.
 * @param {string} token
 */
export async function signIn(token) {
  if (/[^ -~]/.test(token)) throw new Error(WRONG_TOKEN); // it would not fit in a header
  try {
    /** @type {{role: string}} */
    const { role } = await call("POST", "session", { token });
    return role;
  } catch (error) {
    // The server's own advice is about headers, which is no help in a form.
    throw statusOf(error) === 401 ? new Error(WRONG_TOKEN) : error;
  }
}

/**
 * @param {string} message
 * @param {(role: string) => void} onSignedIn
 */
export function signInView(message, onSignedIn) {
  const token = h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
  const name = nameInput();
  const failure = h("div", "", problem(message));

  function submit() {
    remember("name", name.value.trim());
    signIn(token.value.trim()).then(onSignedIn, (error) => {
      patch(failure, problem(detailOf(error)));
      token.select();
    });
  }

  return h(
    "main",
    "signin",
    brand(),
    form(
      "panel",
      submit,
      h("h1", "", "Sign in"),
      field("Token", token, "It is in admin.token in the data directory. The one in read.token can only look."),
      field("Your name", name, "Optional. The audit trail records it with your changes."),
      failure,
      h("button", "primary", "Sign in"),
    ),
  );
}
