// `make conformance`: the official suite, with the gateway as its server and as its client.
// Usage: node run.mjs BUILD_DIR [PART]. PART chooses the rows whose title has that text; "fixture"
// checks the fixture alone, with no gateway.
import * as fs from "node:fs";

import { HANDSHAKE, STATELESS } from "../interop/clients.mjs";
import { newSite, startGateway, startProgram } from "./gateway.mjs";
import { checksOf, faultsAmong, required, runSuite } from "./suite.mjs";

const [build, part = "gateway"] = process.argv.slice(2);
const here = import.meta.dirname;

const REQUIRED_COUNTS = {
  server: { [HANDSHAKE]: 30, [STATELESS]: 37 },
  client: { [HANDSHAKE]: 4, [STATELESS]: 7 },
};
// Those of the unscored that apply: the gateway has no tasks, and does not end its streams early.
const UNSCORED = {
  server: {
    [HANDSHAKE]: ["server-session-lifecycle", "json-schema-2020-12"],
    [STATELESS]: [
      "json-schema-2020-12",
      "http-header-validation",
      "http-custom-header-server-validation",
    ],
  },
  client: {
    [HANDSHAKE]: ["json-schema-2020-12-preservation"],
    [STATELESS]: ["json-schema-2020-12-preservation"],
  },
};
// These name the server's own keys for its questions, want several in one round, or want its error
// for a missing capability. A server that shakes hands has none of those to pass on.
const NEED_A_STATELESS_SERVER = [
  "server-stateless",
  "input-required-result-basic-elicitation",
  "input-required-result-multiple-input-requests",
  "input-required-result-ignore-extra-params",
];
const SKILLS = ["enumeration", "manifest", "directory"].map((name) => `sep-2640-skills-${name}`);
// The stateless revision has no such messages.
const MAY_BE_SKIPPED = [
  "ClientMcpMethodHeader_initialize",
  "ClientMcpMethodHeader_notifications_initialized",
];

function fixtureCommand(site, transport, revision) {
  fs.cpSync(`${here}/../fixtures/scripted`, `${site}/fixture`, { recursive: true });
  fs.cpSync(`${here}/fixture.py`, `${site}/fixture/fixture.py`);
  fs.mkdirSync(`${site}/data`);
  const script = `${site}/fixture/fixture.py`;
  return ["/usr/bin/python3", "-ESB", script, transport, revision, `${site}/data`];
}

async function startFixture(site, transport, revision) {
  const command = fixtureCommand(site, transport, revision);
  if (transport === "stdio") {
    const sandbox = { read: [`${site}/fixture`], write: [`${site}/data`] };
    return { reach: { transport, command, sandbox } };
  }
  const [child, port] = await startProgram(command, /\d+/);
  return { child, reach: { transport, endpoint: `http://127.0.0.1:${port}/mcp` } };
}

function asServer(revision, upstream, transport, isDirect = false) {
  const way = isDirect ? "fixture alone" : `gateway as server, to ${upstream} on ${transport}`;
  async function run(results) {
    const site = newSite();
    const { child, reach } = await startFixture(site, transport, upstream);
    const gateway = isDirect
      ? null
      : await startGateway(build, site, reach, `${results}/gateway.log`);
    const url = isDirect ? reach.endpoint : `${gateway.url}/mcp`;
    await runSuite(["server", "--url", url, "--requirements", revision], results);
    await gateway?.stop();
    child?.kill();
    return [];
  }
  const leftOut = revision === STATELESS && upstream === HANDSHAKE ? NEED_A_STATELESS_SERVER : [];
  return { side: "server", revision, title: `${revision} ${way}`, run, leftOut };
}

function asClient(revision) {
  async function run(results, scenarios) {
    const failed = [];
    for (const scenario of scenarios) {
      const command = `${process.execPath} ${here}/driver.mjs ${build} ${results}/${scenario}.log`;
      const args = [
        "client",
        "--command",
        command,
        "--scenario",
        scenario,
        "--spec-version",
        revision,
      ];
      if ((await runSuite(args, results)) !== 0) {
        failed.push(scenario);
      }
    }
    return failed;
  }
  return { side: "client", revision, title: `${revision} gateway as client`, run };
}

function asSkillsServer(revision) {
  async function run(results, scenarios) {
    const gateway = await startGateway(build, newSite(), null, `${results}/gateway.log`);
    for (const scenario of scenarios) {
      const url = `${gateway.url}/mcp`;
      const chosen = ["--scenario", scenario, "--spec-version", revision, "--force"];
      await runSuite(["server", "--url", url, ...chosen], results);
    }
    await gateway.stop();
    return [];
  }
  return { side: "server", revision, title: `${revision} gateway's skills`, run, only: SKILLS };
}

async function passes({ side, revision, title, run, leftOut = [], only }) {
  const results = `${build}/conformance/${title.replace(/\W+/g, "-")}`;
  const needed = only ?? required(revision, side).filter((scenario) => !leftOut.includes(scenario));
  const unscored = only ? [] : UNSCORED[side][revision];
  const scenarios = [...needed, ...unscored];
  fs.rmSync(results, { recursive: true, force: true });
  fs.mkdirSync(results, { recursive: true });
  const failedOutright = await run(results, scenarios);

  const outcomes = scenarios.map((scenario) => {
    const checks = checksOf(scenario, results);
    const faults = faultsAmong(checks, MAY_BE_SKIPPED);
    if (failedOutright.includes(scenario)) {
      faults.push("the suite or the driver failed");
    }
    return { scenario, faults, passed: checks.filter((check) => check.status === "SUCCESS") };
  });
  const score = (names) =>
    outcomes.filter(({ scenario, faults }) => names.includes(scenario) && !faults.length).length;
  const wanted = only?.length ?? REQUIRED_COUNTS[side][revision] - leftOut.length;
  console.log(
    `${title}: ${score(needed)}/${wanted} ${leftOut.length ? "that apply" : "required"},`,
    `${score(unscored)}/${unscored.length} unscored,`,
    `${outcomes.flatMap(({ passed }) => passed).length} checks`,
  );
  for (const { scenario, faults } of outcomes) {
    faults.forEach((fault) => console.log(`    ${scenario}: ${fault}`));
  }
  return score(needed) === wanted && outcomes.every(({ faults }) => !faults.length);
}

const rows = [HANDSHAKE, STATELESS]
  .flatMap((revision) => [
    asServer(revision, revision, "http", true),
    asServer(revision, revision, "stdio"),
    asServer(revision, revision, "http"),
    asServer(revision, revision === HANDSHAKE ? STATELESS : HANDSHAKE, "stdio"),
    asClient(revision),
  ])
  .concat(asSkillsServer(STATELESS))
  .filter(({ title }) => title.includes(part));

let hasPassed = rows.length > 0;
for (const row of rows) {
  hasPassed = (await passes(row)) && hasPassed;
}
if (!hasPassed) {
  console.error(rows.length ? `Failed. See ${build}/conformance.` : `No row is called "${part}".`);
  process.exitCode = 1;
}
