// Drives the official MCP client against a gateway that tests/e2e/interop_test.c has set up.
// Usage: node sdk_client.mjs SCENARIO URL KEY_FILE FLAGS_FOLDER ADMIN_URL
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [scenario, url, keyFile, flags, adminUrl] = process.argv.slice(2);
const agentKey = readFileSync(keyFile, "utf8").trim();

async function connect(key = agentKey) {
  const client = new Client({ name: "interop", version: "1.0.0" });
  const requestInit = { headers: { Authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  client.faults = [];
  client.onerror = (error) => client.faults.push(error);
  return client;
}

async function leave(client) {
  assert.deepEqual(client.faults, []);
  await client.transport.terminateSession();
  await client.close();
}

async function started(name) {
  while (!existsSync(`${flags}/${name}.started`)) {
    await sleep(5);
  }
}

async function approve(id) {
  const key = readFileSync(keyFile.replace(/agent\.key$/, "admin.key"), "utf8").trim();
  const params = { approval_id: id, decision: "approve" };
  const response = await fetch(adminUrl, {
    method: "POST",
    headers: { Authorization: `Bearer ${key}` },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "decide_approval", params }),
  });
  assert.equal((await response.json()).result.state, "approved");
}

const scenarios = {
  async everyday() {
    const client = await connect();
    assert.equal(client.getServerVersion().name, "toolgate");
    await client.ping();

    const { tools } = await client.listTools();
    assert.deepEqual(tools.map((tool) => tool.name), ["mirror", "team__count", "waiter", "context_loader"]);
    assert.equal(tools[1].annotations.readOnlyHint, true);

    const sent = { text: "naïve 工具 \u{1F600}\n", nested: [1, null, { deep: true }] };
    const mirrored = await client.callTool({ name: "mirror", arguments: sent });
    assert.deepEqual(mirrored.structuredContent, sent);
    assert.deepEqual(JSON.parse(mirrored.content[0].text), sent);

    const large = { text: "x".repeat(3_000_000) };
    const whole = await client.callTool({ name: "mirror", arguments: large });
    assert.equal(whole.structuredContent.text.length, large.text.length);

    const counted = await client.callTool({ name: "team__count", arguments: { n: 3 } });
    assert.deepEqual(counted.structuredContent, { n: 3 });
    const refused = await client.callTool({ name: "team__count", arguments: { n: "three" } });
    assert.equal(refused.isError, true);
    assert.match(refused.content[0].text, /\$\.n/);

    await assert.rejects(client.callTool({ name: "absent" }), { code: -32602 });
    await leave(client);
  },

  // Once it has listed a tool, the client holds each result to the tool's outputSchema.
  async approval() {
    const client = await connect();
    const { tools } = await client.listTools();
    const marked = tools.filter((tool) => tool.annotations.destructiveHint);
    assert.deepEqual(marked.map((tool) => tool.name), ["publish"]);
    assert.match(marked[0].description, /^A tool under test\.\s+Needs approval/);

    const pending = await client.callTool({ name: "publish" });
    const { status, approval_id: id } = pending._meta;
    assert.equal(status, "approval_required");
    assert.equal(pending.isError, true);
    assert.equal(pending.structuredContent, undefined);
    for (const part of ["nothing has happened", id, "would modify", "a person", "repeat the same"]) {
      assert.ok(pending.content[0].text.includes(part), `${part}: ${pending.content[0].text}`);
    }

    await approve(id);
    const done = await client.callTool({ name: "publish" });
    assert.equal(done.isError, false);
    assert.deepEqual(done.structuredContent, { n: 1 });
    await leave(client);
  },

  async wrongKey() {
    await assert.rejects(connect("not-a-key"), { code: 401 });
  },

  // Both clients number their requests alike, and have the same key.
  async cancellation() {
    const [quitter, stayer] = [await connect(), await connect()];
    const controller = new AbortController();
    const wait = (client, name, options) =>
      client.callTool({ name: "waiter", arguments: { name } }, undefined, options);
    const cancelled = wait(quitter, "quitter", { signal: controller.signal });
    const kept = wait(stayer, "stayer");
    await Promise.all([started("quitter"), started("stayer")]);

    controller.abort();
    await assert.rejects(cancelled);
    while (!readFileSync(`${flags}/../gateway.log`, "utf8").includes('"Cancelled"')) {
      await sleep(5);
    }
    writeFileSync(`${flags}/stayer.go`, "");
    assert.equal((await kept).isError, false);
    await Promise.all([leave(quitter), leave(stayer)]);
  },
};

await scenarios[scenario]();
