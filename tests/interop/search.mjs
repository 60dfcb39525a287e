// Searches with the official MCP client and with the `ws` package, on a gateway that
// tests/e2e/search_test.c has set up.
// Usage: node search.mjs PORT KEY
import assert from "node:assert/strict";
import { once } from "node:events";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import WebSocket from "ws";

const [port, key] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${key}` };
const params = { query: "reserve a room" };

const client = new Client({ name: "interop", version: "1.0.0" });
const url = new URL(`http://127.0.0.1:${port}/mcp?tools=search`);
await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));
const { tools } = await client.listTools();
assert.deepEqual(
  tools.map((tool) => tool.name),
  ["search_tools", "call_tool", "context_loader"],
);
const found = await client.callTool({ name: "search_tools", arguments: params });
const inner = { tool: found.structuredContent.tools[0].name, arguments: { floor: "mezzanine" } };
const result = await client.callTool({ name: "call_tool", arguments: inner });
assert.deepEqual(result.structuredContent, inner.arguments);
await client.close();

const socket = new WebSocket(`ws://127.0.0.1:${port}/ws`, { headers });
await once(socket, "open");
socket.send(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "search_tools", params }));
const [reply] = await once(socket, "message");
assert.equal(JSON.parse(reply).result.tools[0].name, "bookRoom");
socket.close();
