// Holds the schemas for editors against Ajv. Usage: editor_schemas.mjs SCHEMA_DIR CHECKOUT
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import Ajv from "ajv";
import { load } from "js-yaml";

const [schemas, checkout] = process.argv.slice(2);
const ajv = new Ajv({ strictTypes: false });
const read = (path) => readFileSync(path, "utf8");
const validators = Object.fromEntries(
  ["gateway", "declaration", "policy"].map((kind) => [
    kind,
    ajv.compile(JSON.parse(read(`${schemas}/${kind}.schema.json`))),
  ]),
);

function assertGood(kind, text, name) {
  const validate = validators[kind];
  assert.ok(validate(load(text) ?? null), `${name}: ${JSON.stringify(validate.errors)}`);
}

for (const [kind, folder] of [
  ["gateway", "config"],
  ["declaration", "tools"],
  ["declaration", "kits/on-call/tools"],
  ["policy", "policies"],
  ["policy", "kits/on-call/policies"],
]) {
  const shipped = read(`${checkout}/packaging/shipped.txt`);
  const files = readdirSync(`${checkout}/${folder}`)
    .map((name) => `${folder}/${name}`)
    .filter((file) => file.endsWith(".yaml"))
    .filter((file) => !["tools", "policies"].includes(folder) || shipped.includes(file));
  assert.ok(files.length > 0, folder);
  for (const file of files) assertGood(kind, read(`${checkout}/${file}`), file);
}

// Each is good, and bad with the replacement.
for (const [kind, text, from, to] of [
  ["gateway", "port: 9100", "port", "prot"],
  ["gateway", "port: '9100'", "'9100'", "70000"],
  ["gateway", "log.level: debug", "debug", "loud"],
  ["gateway", "{x-mine: 1, log: {level: }}", "level", "levle"],
  ["gateway", "rate_limit: {enabled: yes}", "yes", "perhaps"],
  ["gateway", "providers: {a: {type: openai, base_url: 'http://a/v1'}}", "base_url", "url"],
  ["gateway", "models: {a: [a/b], b: {backends: [a/b]}}", "backends", "backend"],
  ["gateway", "rules: [{tools: [a], then: deny}]", "then", "than"],
  ["declaration", "{name: a, endpoint: {command: [a]}}", "name: a,", ""],
  ["declaration", "{name: a, sandbox: [docs, {read: /srv}]}", "read", "raed"],
  ["declaration", "{name: a, transport: http, endpoint: 'http://a'}", "transport: http,", ""],
  ["declaration", "{name: a, type: mcp, overrides: {b: {dangerous: true}}}", "ous", "us"],
  ["declaration", "{name: a, type: openapi, spec: a.yaml}", "openapi", "mcp"],
  ["policy", "limits: {memory: 1GiB}", "1GiB", "lots"],
]) {
  assertGood(kind, text, text);
  assert.ok(!validators[kind](load(text.replace(from, to))), `${text} with ${to}`);
}
