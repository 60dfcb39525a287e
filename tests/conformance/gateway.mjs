// A gateway in a temporary folder, in front of one server whose names it leaves bare.
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 20_000;
const SHIPPED_SKILLS = `${import.meta.dirname}/../../tools/skills`;
// The suite sends no key.
const SETTINGS = { port: 0, auth: { mode: "none" }, rate_limit: { enabled: false } };

process.setMaxListeners(0); // each site and each child has one, for the exit

export function newSite() {
  const site = fs.mkdtempSync("/tmp/toolgate-conformance-");
  process.on("exit", () => fs.rmSync(site, { recursive: true, force: true }));
  return site;
}

// Gives the child, and what `pattern` first matches in its output.
export async function startProgram([program, ...args], pattern, options = {}) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"], ...options });
  process.prependListener("exit", () => child.kill());
  for await (const line of createInterface(child.stdout)) {
    if (pattern.test(line)) {
      return [child, line.match(pattern)[0]];
    }
  }
  throw new Error(`${program} did not start`);
}

async function discovery(log) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!/'upstream' lists \d+ tool/.test(fs.readFileSync(log, "utf8"))) {
    if (Date.now() > deadline) {
      throw new Error(`the server was never listed:\n${fs.readFileSync(log, "utf8")}`);
    }
    await sleep(10);
  }
}

// Returns once the server's tools are known. Without `reach` it has no server, but our skills.
export async function startGateway(build, site, reach, log) {
  const config = `${site}/config/gateway.yaml`;
  const declaration = { name: "upstream", type: "mcp", namespace: "", pin: false, ...reach };
  fs.mkdirSync(`${site}/config`);
  fs.mkdirSync(`${site}/tools`);
  fs.writeFileSync(config, JSON.stringify({ ...SETTINGS, log: { file: log } }));
  if (reach) {
    fs.writeFileSync(`${site}/tools/upstream.json`, JSON.stringify(declaration));
  } else {
    fs.cpSync(SHIPPED_SKILLS, `${site}/tools/skills`, { recursive: true });
  }

  const [child, url] = await startProgram([`${build}/toolgated`, "--config", config], /http:\S+\d/);
  if (reach) {
    await discovery(log);
  }
  const stop = async () => {
    const ended = once(child, "exit");
    const [status] = child.kill() ? await ended : [];
    if (status !== 0) {
      throw new Error("the gateway did not end cleanly");
    }
  };
  return { url, stop };
}
