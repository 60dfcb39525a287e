// Installs npm packages in the working folder. It runs in a sandbox: see ../install.h.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const order = JSON.parse(readFileSync(0, "utf8"));

function stop(reason) {
  console.error(reason);
  process.exit(1);
}

function npm(...words) {
  const options = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error", "--logs-max=0",
    "--fetch-retries=1", "--fetch-retry-mintimeout=500", `--registry=${order.registry}`];
  const run = spawnSync("npm", [...options, ...words], { stdio: ["ignore", 2, 2] });
  if (run.status !== 0) stop(run.error?.message ?? `npm ${words[0]} failed`);
}

function userSettings() {
  const lines = order.scope_registry ? [`${order.name.split("/")[0]}:registry=${order.scope_registry}`] : [];
  const secret = process.env.REGISTRY_SECRET;
  const { host } = new URL(order.scope_registry ?? order.registry);
  if (secret && order.user) lines.push(`//${host}/:_auth=${Buffer.from(`${order.user}:${secret}`).toString("base64")}`);
  else if (secret) lines.push(`//${host}/:_authToken=${secret}`);
  return lines.join("\n");
}

function prepare() {
  writeFileSync(`${process.env.HOME}/.npmrc`, userSettings());
  writeFileSync("package.json", '{"private": true}\n');
  // A `cafile` among the host's settings would shut out the authority that stand-ins depend on.
  const authorities = process.env.SSL_CERT_FILE && process.env.REGISTRY_SECRET ? [`--cafile=${process.env.SSL_CERT_FILE}`] : [];
  npm("install", "--save-exact", "--ignore-scripts", ...authorities, "--", ...order.wanted);
  return {};
}

// As npx chooses: the only one, or else the one with the package's name.
function ownProgram({ bin }) {
  const name = order.name.split("/").at(-1);
  const programs = typeof bin === "string" ? { [name]: bin } : bin ?? {};
  if (new Set(Object.values(programs)).size === 1) return Object.keys(programs)[0];
  if (name in programs) return name;
  return stop(`its programs are [${Object.keys(programs)}]; choose one with npx -p PACKAGE PROGRAM`);
}

function finish() {
  npm("rebuild");
  const manifest = JSON.parse(readFileSync(`node_modules/${order.name}/package.json`, "utf8"));
  const program = `node_modules/.bin/${order.program ?? ownProgram(manifest)}`;
  const start = readFileSync(program).subarray(0, 256).toString("latin1");
  return { version: manifest.version, program, is_script: /^#!.*\bnode\b/.test(start) };
}

try {
  console.log(JSON.stringify({ prepare, finish }[process.argv[2]]()));
} catch (error) {
  stop(error.message);
}
