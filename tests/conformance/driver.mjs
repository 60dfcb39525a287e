// The suite's "client": a gateway in front of the suite's server, worked by an official client.
// That client shakes hands, so all that is stateless on the server's side is the gateway's doing.
// Usage: node driver.mjs BUILD_DIR LOG_FILE URL, with the scenario in the environment
import assert from "node:assert/strict";

import { HANDSHAKE, connect } from "../interop/clients.mjs";
import { newSite, startGateway } from "./gateway.mjs";

const [build, log, endpoint] = process.argv.slice(2);
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");

const gateway = await startGateway(build, newSite(), { transport: "http", endpoint }, log);
const accept = () => ({ action: "accept", content: {} });
const { client, call } = await connect({
  revision: HANDSHAKE,
  url: gateway.url,
  answers: { "elicitation/create": accept },
});
const { tools } = await client.listTools();

async function succeed(name, args = {}) {
  const result = await call(name, args);
  assert.ok(!result.isError, `${name}: ${JSON.stringify(result)}`);
}

async function callEveryTool() {
  await Promise.all(tools.map((tool) => succeed(tool.name)));
}

const scenarios = {
  initialize() {},
  "request-metadata"() {},
  "json-schema-ref-no-deref"() {},
  tools_call: () => succeed("add_numbers", { a: 2, b: 3 }),
  "sse-retry": callEveryTool,
  "elicitation-sep1034-client-defaults": callEveryTool,
  "sep-2322-client-request-state": callEveryTool,

  async "http-standard-headers"() {
    await callEveryTool();
    for (const { uri } of (await client.listResources()).resources) {
      await client.readResource({ uri });
    }
    for (const { name } of (await client.listPrompts()).prompts) {
      await client.getPrompt({ name });
    }
  },

  // One call has null for a boolean. The gateway holds it to the server's own schema and refuses
  // it, so it is sent again with that argument left out, which also means "no header".
  async "http-custom-headers"() {
    for (const { name, arguments: args } of context.toolCalls) {
      const given = Object.entries(args).filter(([, value]) => value !== null);
      if (given.length < Object.keys(args).length) {
        assert.equal((await call(name, args)).isError, true);
      }
      await succeed(name, Object.fromEntries(given));
    }
  },

  async "http-invalid-tool-headers"() {
    assert.deepEqual(
      tools.map((tool) => tool.name),
      ["valid_tool"],
    );
    await succeed("valid_tool", { region: "north" });
    await assert.rejects(succeed("invalid_empty_header", { value: "x" }));
  },

  async "json-schema-2020-12-preservation"() {
    const { inputSchema } = tools.find((tool) => tool.name === "json_schema_2020_12_tool");
    await succeed("json_schema_echo", { schema: inputSchema });
  },
};

await scenarios[process.env.MCP_CONFORMANCE_SCENARIO]();
await client.close();
await gateway.stop();
