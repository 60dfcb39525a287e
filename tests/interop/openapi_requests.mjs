// Calls operations sampled from each document through a gateway, and has the requests judged.
// Usage: node openapi_requests.mjs TOOLGATED FOLDER [SAMPLES [SEED]]
import assert from "node:assert/strict";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import Ajv from "ajv/dist/2020.js";
import { load } from "js-yaml";

import { newSite, startProgram } from "../conformance/gateway.mjs";
import { argumentsBeyondJudging, judge, operationAt } from "./openapi_judge.mjs";
import { sample, seeded } from "./openapi_samples.mjs";

const [toolgated, folder, samples = 3, seed = 1] = process.argv.slice(2);
const files = fs.readdirSync(folder).filter((name) => /\.(json|yaml)$/.test(name));
const random = seeded(Number(seed));
const ajv = new Ajv({
  strict: false,
  validateFormats: false,
  inlineRefs: false,
  code: { optimize: false },
});

let latest;
const service = createServer(async (request, response) => {
  const { method, url, headers } = request;
  latest = { method, url, headers, body: await buffer(request) };
  response.writeHead(204).end();
}).listen(0, "127.0.0.1");
await once(service, "listening");

async function startGateway() {
  const site = newSite();
  const write = (path, value) => fs.writeFileSync(`${site}/${path}`, JSON.stringify(value));
  fs.mkdirSync(`${site}/config`);
  fs.mkdirSync(`${site}/tools`);
  write("config/gateway.yaml", {
    port: 0,
    auth: { mode: "none" },
    rate_limit: { enabled: false },
    log: { level: "warn" },
  });
  files.forEach((file, index) =>
    write(`tools/api${index}.json`, {
      name: `api${index}`,
      type: "openapi",
      spec: `${folder}/${file}`,
      endpoint: `http://127.0.0.1:${service.address().port}`,
      overrides: { "*": { dangerous: false } },
    }),
  );
  return startProgram([toolgated, "--config", `${site}/config/gateway.yaml`], /http:\S+\d/);
}
const [gateway, url] = await startGateway();

async function ask(method, params) {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const headers = { "content-type": "application/json" };
  return (await fetch(`${url}/rpc`, { method: "POST", headers, body })).json();
}

const documents = files.map((file) =>
  (file.endsWith(".json") ? JSON.parse : load)(fs.readFileSync(`${folder}/${file}`, "utf8")),
);
const METHODS = ["get", "put", "post", "delete", "patch", "head", "options"];
const total = documents
  .flatMap((document) => Object.values(document.paths))
  .flatMap((item) => METHODS.filter((method) => item[method])).length;

async function allTools() {
  for (let tries = 0; ; tries++) {
    const tools = (await ask("list_tools", {})).result.tools.filter(({ name }) =>
      name.startsWith("api"),
    );
    if (tools.length === total) {
      return tools;
    }
    assert.ok(tries < 100, `${tools.length} tools for ${total} operations`);
    await sleep(300);
  }
}

// Arguments that the tool's schema allows, by Ajv's reading of it; or none.
function argumentsFor(tool, operation) {
  const fits = ajv.compile(tool.parameters);
  const beyond = argumentsBeyondJudging(operation);
  for (let tries = 0; tries < 20; tries++) {
    const given = sample(tool.parameters, random);
    beyond.forEach((name) => delete given[name]);
    if (fits(given)) {
      return given;
    }
  }
  return undefined;
}

async function isJudged(document, tool) {
  const [, method, path] = tool.description.match(/\(([A-Z]+) (\S+)\)$/);
  const operation = operationAt(document, method.toLowerCase(), path);
  const given = argumentsFor(tool, operation);
  if (!given) {
    return false;
  }
  try {
    const answer = await ask("call_tool", { tool: tool.name, arguments: given });
    assert.equal(answer.result?.status, "success", JSON.stringify(answer));
    await judge(operation, latest, given);
  } catch (error) {
    console.error(
      `${tool.name} ${JSON.stringify(given).slice(0, 400)}\n  ${latest?.url}\n  ${error.message.slice(0, 600)}`,
    );
    process.exitCode = 1;
  }
  return true;
}

const tools = await allTools();
for (const [index, document] of documents.entries()) {
  const left = tools.filter(({ name }) => name.startsWith(`api${index}.`));
  let judged = 0;
  while (judged < samples && left.length > 0) {
    judged += await isJudged(document, left.splice(random.below(left.length), 1)[0]);
  }
  assert.ok(judged > 0, files[index]);
  console.log(`${files[index]}: ${judged}`);
}
gateway.kill();
await once(gateway, "exit");
service.close();
