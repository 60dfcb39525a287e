// Servers and skills that are no longer as they were accepted.
import { add } from "../lib/dom.js";
import { counted, sentence } from "../lib/format.js";
import { ask } from "../lib/rpc.js";
import { badge } from "../parts/basics.js";
import { inbox } from "../parts/inbox.js";
import { empty, live } from "../parts/states.js";
import { reviewView } from "./review.js";

const EVERY_MS = 4000;

const serverItem = ({ name, tools, instructions }) => ({
  subject: `server:${name}`,
  title: name,
  mark: badge("changed"),
  summary: sentence(
    `${[tools > 0 && counted(tools, "tool"), instructions && "instructions"].filter(Boolean).join(" and ")} withheld`,
  ),
  foot: "Server",
});

const skillItem = ({ name, state, version }) => ({
  subject: `skill:${name}`,
  title: name,
  mark: badge(state),
  summary: version ? `Version ${version} goes on serving` : "Not offered yet",
  foot: "Skill",
});

/** @param {import("../lib/types.js").Visit} visit */
export function changesPage({ me, signal }) {
  const box = inbox({
    section: "changes",
    title: "Changes",
    open: (subject) => reviewView(subject, me),
  });
  const list = ({ servers, waiting_skills }) =>
    box.list(
      [...servers.map(serverItem), ...waiting_skills.map(skillItem)],
      empty(
        "good",
        "All is as it was accepted",
        "When a server rewords a tool, or a skill is edited, it waits here.",
      ),
    );
  add(
    box.head,
    live(EVERY_MS, signal, () => ask("list_changes"), list),
  );
  return box;
}
