// Trying a tool. It is an ordinary call by the key that is signed in.
import { fill, h } from "../lib/dom.js";
import { objectSource } from "../lib/json.js";
import { addressOf } from "../lib/route.js";
import { ask, sourceOf } from "../lib/rpc.js";
import { pollNow } from "../lib/poll.js";
import { auditLink, badge, notice } from "../parts/basics.js";
import { jsonView, valueView } from "../parts/code.js";
import { confirmAct } from "../parts/dialog.js";
import { previewView } from "../parts/preview.js";
import { schemaForm } from "../parts/schema-form.js";
import { failure, loading } from "../parts/states.js";

function outcome(result) {
  const { status, preview, approval_id } = result;
  return [
    h(
      "div.title",
      badge(status),
      h("span", result.summary),
      auditLink({ req_id: result.req_id }, "Record"),
    ),
    status === "approval_required" &&
      notice(
        "info",
        "Someone else must approve ",
        h("a", { href: addressOf("approvals", approval_id) }, "this request"),
        ". Then run it again, with the same arguments.",
      ),
    result.truncated && notice("warn", "The result was cut to the tool's max_result_bytes."),
    preview ? previewView(result, "preview") : valueView(sourceOf(result, "data")),
  ];
}

/**
 * @param {import("../lib/types.js").Answer} tool
 * @param {AbortSignal} signal
 */
export function trialForm(tool, signal) {
  const form = schemaForm(Object(tool.definition?.inputSchema));
  const place = h("div.stack", { "aria-live": "polite" });
  let isBusy = false;

  async function send(given, isDry) {
    const members = [
      ["tool", JSON.stringify(tool.name)],
      ["arguments", given],
      ["dry_run", String(isDry)],
    ];
    isBusy = true;
    fill(place, loading());
    try {
      fill(place, outcome(await ask("try_tool", objectSource(members), signal)));
    } catch (error) {
      form.blame(error.data?.errors ?? []);
      fill(place, failure(error));
    }
    isBusy = false;
    pollNow();
  }

  function runForReal(given) {
    if (tool.read_only) {
      send(given, false);
      return;
    }
    const effect = tool.dangerous
      ? "It takes effect if someone else has approved it, and otherwise asks for approval."
      : "It is not declared read-only, so it may change things.";
    const body = [h("p", effect), jsonView(given)];
    confirmAct({
      title: `Run ${tool.name}?`,
      body,
      verb: "Run",
      act: async () => void send(given, false),
    });
  }

  const withArguments = (act) => (event) => {
    event.preventDefault();
    try {
      isBusy || act(form.read());
    } catch (error) {
      fill(place, failure(error));
    }
  };

  return h(
    "form.stack",
    { onsubmit: withArguments((given) => send(given, true)) },
    form.element,
    h(
      "div.toolbar",
      h("button.primary", "Dry run"),
      h("button", { type: "button", onclick: withArguments(runForReal) }, "Run"),
    ),
    place,
  );
}
