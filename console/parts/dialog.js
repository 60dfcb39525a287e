// Asks before each act, and says how it went.
import { fill, h } from "../lib/dom.js";
import { pollNow } from "../lib/poll.js";
import { failure } from "./states.js";

/** @param {string} text  is read out too */
export function announce(text) {
  fill(document.querySelector(".toasts"), h("p.toast", text));
}

function open(selector, title, content) {
  const dialog = h(selector, { "aria-label": title, onclose: () => dialog.remove() }, content);
  // A key that is held down must not both open a question and answer it.
  dialog.addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
  );
  addEventListener("hashchange", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {import("../lib/types.js").Child} body
 * @property {string} verb
 * @property {boolean} [isGrave]
 * @property {(fields: Record<string, string>) => Promise<string | void>} act  gives what to announce
 */

/** @param {Question} question */
export function confirmAct({ title, body, verb, isGrave, act }) {
  const trouble = h("div");
  const confirm = h(isGrave ? "button.grave" : "button.primary", verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h(
    "form.stack",
    { onsubmit },
    h("h2", title),
    body,
    trouble,
    h("div.actions", cancel, confirm),
  );
  const dialog = open("dialog", title, form);

  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const outcome = await act(Object.fromEntries(new FormData(form)));
      dialog.close();
      if (outcome) {
        announce(outcome);
      }
    } catch (error) {
      fill(trouble, failure(error));
      confirm.disabled = false;
      cancel.focus();
    }
    pollNow();
  }
}

/** @type {(title: string, body: import("../lib/types.js").Child) => void} */
export function showSheet(title, body) {
  const close = h("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const head = h("header.page-head", h("h2", title), close);
  const dialog = open("dialog.wide", title, h("div.stack", head, body));
}
