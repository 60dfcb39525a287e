import { fill, h } from "../lib/dom.js";
import { forgetKey, keepKeyInTab, useKey } from "../lib/key.js";
import { ask } from "../lib/rpc.js";
import { labelled, notice } from "../parts/basics.js";
import { brand } from "../parts/shell.js";
import { failure } from "../parts/states.js";

async function identify(key) {
  if (!/^[!-~]+$/.test(key)) {
    throw new Error("That is no key: it has a space, or a character that is not ASCII.");
  }
  useKey(key);
  const me = await ask("whoami").catch((error) => {
    const isUnknown = error.data.error_code === "Unauthenticated";
    throw isUnknown ? new Error("That key is unknown, expired or revoked.") : error;
  });
  if (me.scopes.length === 0) {
    throw new Error(`The key '${me.caller}' has no admin: scope, so it is for agents only.`);
  }
  return me;
}

/**
 * @param {(me: import("../lib/types.js").Identity) => void} then
 * @param {string} [why]
 */
export function signInPage(then, why) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const keep = h("input", { type: "checkbox" });
  const trouble = h("div", why && failure(new Error(why)));

  async function onsubmit(event) {
    event.preventDefault();
    try {
      const me = await identify(key.value.trim());
      if (keep.checked) {
        keepKeyInTab();
      }
      then(me);
    } catch (error) {
      forgetKey();
      fill(trouble, failure(error));
      key.select();
    }
  }

  return h(
    "main.sign-in",
    brand(),
    h(
      "form.card.stack",
      { onsubmit },
      h("h1", "Sign in to the console"),
      !isSecureContext &&
        notice("warn", "This connection is not encrypted. Set admin.tls, or use an SSH tunnel."),
      labelled("Key or token", key),
      h("label.check", keep, "Keep it in this tab when the page is reloaded"),
      trouble,
      h("button.primary", "Sign in"),
    ),
    h(
      "p.muted",
      "The first key is in ",
      h("code", "admin.key"),
      ", in the gateway's state folder.",
    ),
  );
}
