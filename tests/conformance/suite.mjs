// The official conformance suite: what it requires, how to run it, and how a run went.
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";

const PACKAGE = `${import.meta.dirname}/../interop/node_modules/@modelcontextprotocol/conformance`;

// `side` is "server" or "client". The gateway is no OAuth client, so auth/ is left out.
export function required(revision, side) {
  const text = fs.readFileSync(`${PACKAGE}/requirements/${revision}.yaml`, "utf8");
  const [, list] = text.match(new RegExp(`^${side}:\n((?: .*\n)+)`, "m"));
  const names = [...list.matchAll(/^ {2}- (\S+)/gm)].map((match) => match[1]);
  return names.filter((name) => !name.startsWith("auth/"));
}

// Returns its exit status. Its checks and its output are left in `results`.
export async function runSuite(args, results) {
  fs.mkdirSync(results, { recursive: true });
  const log = fs.openSync(`${results}/suite.log`, "a");
  const child = spawn(process.execPath, [`${PACKAGE}/dist/index.js`, ...args, "-o", results], {
    stdio: ["ignore", log, log],
  });
  return (await once(child, "exit"))[0];
}

export function checksOf(scenario, results) {
  const pattern = new RegExp(`^(server-)?${scenario}-\\d{4}-\\d\\d-\\d\\dT`);
  const folder = fs.readdirSync(results).find((name) => pattern.test(name));
  const file = `${results}/${folder}/checks.json`;
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : [];
}

// Stricter than the suite: a warning is a fault, and so is a skip that was not foreseen.
export function faultsAmong(checks, mayBeSkipped) {
  const isFine = ({ status, name }) =>
    status === "SUCCESS" ||
    status === "INFO" ||
    (status === "SKIPPED" && mayBeSkipped.includes(name));
  const faults = checks
    .filter((check) => !isFine(check))
    .map((check) => `${check.status} ${check.name}: ${check.errorMessage ?? check.description}`);
  return checks.some((check) => check.status === "SUCCESS")
    ? faults
    : [...faults, "nothing passed"];
}
