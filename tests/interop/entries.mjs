// Drives /ws and /rpc with the `ws` package and Node's own HTTP and TLS, against a gateway that
// tests/e2e/entries_test.c has set up.
// Usage: node entries.mjs SCENARIO SITE TOOLGATE
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";

import WebSocket from "ws";

const [scenario, site, cli] = process.argv.slice(2);
const read = (path) => readFileSync(`${site}/${path}`, "utf8");
const toolgate = (...words) =>
  execFileSync(cli, ["--config", `${site}/config`, ...words], { encoding: "utf8", stdio: "pipe" });
const { address, pid } = JSON.parse(toolgate("status", "--json"));
const agentKey = read("state/agent.key").trim();
const isSecure = address.startsWith("https");
const ca = isSecure ? read("ca.pem") : undefined;
const socketUrl = `${address.replace("http", "ws")}/ws`;
const bearer = (key) => ({ Authorization: `Bearer ${key}` });

const request = (id, method, params) => ({ jsonrpc: "2.0", id, method, params });
const call = (id, tool, args = {}) => request(id, "call_tool", { tool, arguments: args });
const errorOf = (reply) => reply.error?.data.error_code;
const release = (name) => writeFileSync(`${site}/flags/${name}.go`, "");
const cancellations = () => read("gateway.log").split('"Cancelled"').length - 1;

async function until(condition) {
  while (!condition()) {
    await sleep(5);
  }
}

const started = (name) => until(() => existsSync(`${site}/flags/${name}.started`));

async function connect({ key = agentKey, protocols, ...options } = {}) {
  const headers = key ? bearer(key) : {};
  const socket = new WebSocket(socketUrl, protocols, { ca, headers, ...options });
  const inbox = [];
  socket.on("message", (text) => inbox.push(JSON.parse(text)));
  socket.closed = new Promise((resolve) =>
    socket.on("close", (code, reason) => resolve(`${code} ${reason}`)),
  );
  socket.say = (message) => socket.send(JSON.stringify(message));
  socket.next = async () => {
    while (inbox.length === 0) {
      await once(socket, "message");
    }
    return inbox.shift();
  };
  socket.take = async (count) => {
    const messages = [];
    while (messages.length < count) {
      messages.push(await socket.next());
    }
    return messages;
  };
  socket.ask = (message) => (socket.say(message), socket.next());
  await once(socket, "open");
  return socket;
}

async function post(body, headers = {}) {
  const options = { method: "POST", ca, headers: { ...bearer(agentKey), ...headers } };
  const sent = (isSecure ? https : http).request(`${address}/rpc`, options);
  sent.end(JSON.stringify(body));
  const [response] = await once(sent, "response");
  return response.setEncoding("utf8");
}

async function textOf(response) {
  let text = "";
  for await (const piece of response) {
    text += piece;
  }
  return text;
}

async function* eventsOf(response) {
  assert.equal(response.headers["content-type"], "text/event-stream");
  let text = "";
  for await (const piece of response) {
    const events = (text + piece).split("\n\n");
    text = events.pop();
    yield* events.map((event) => (event[0] === ":" ? event : JSON.parse(event.split("data: ")[1])));
  }
}

const stream = async (body) => eventsOf(await post(body, { Accept: "text/event-stream" }));
const nextOf = async (events) => (await events.next()).value;

async function nextMessage(events) {
  const event = await nextOf(events);
  return typeof event === "string" ? nextMessage(events) : event;
}

async function checkUpgrades() {
  await assert.rejects(connect({ key: "" }), /401/);
  await assert.rejects(connect({ key: "tg_wrong" }), /401/);
  await assert.rejects(connect({ origin: "https://elsewhere.example" }), /403/);
  await assert.rejects(connect({ protocolVersion: 8 }), /426/);
  const browser = await connect({ key: "", protocols: ["toolgate", `bearer.${agentKey}`] });
  assert.equal(browser.protocol, "toolgate");
  assert.ok((await browser.ask(request(1, "list_tools"))).result.tools.length > 0);
  browser.close(4000);
  assert.equal(await browser.closed, "4000 ");
}

async function checkCallsInFlight(socket) {
  socket.say(call(1, "waiter", { name: "number" }));
  socket.say(call("1", "waiter", { name: "string" }));
  await Promise.all([started("number"), started("string")]);
  assert.deepEqual((await socket.ask(call(2, "mirror", { a: 1 }))).result.data, { a: 1 });

  socket.say(call(3, "waiter", { name: "third" }));
  assert.match((await socket.ask(call(4, "mirror"))).error.message, /max_socket_calls/);
  assert.equal((await socket.ask(request(5, "cancel", { id: 9 }))).result.cancelled, false);
  socket.say(request(6, "cancel", { id: 1 }));
  const [victim, receipt] = (await socket.take(2)).sort((a, b) => a.id - b.id);
  assert.deepEqual([victim.id, errorOf(victim), receipt.result.cancelled], [1, "Cancelled", true]);
  release("string");
  const kept = await socket.next();
  assert.deepEqual([kept.id, kept.result.status], ["1", "success"]);
  socket.say(request(undefined, "cancel", { id: 3 }));
  assert.equal(errorOf(await socket.next()), "Cancelled");
}

async function checkBatch(ask, name) {
  const pending = ask([
    call(1, "waiter", { name: `${name}1` }),
    call(undefined, "waiter", { name: `${name}2` }),
    7,
    call("x", "absent"),
  ]);
  await Promise.all([started(`${name}1`), started(`${name}2`)]);
  release(`${name}1`);
  release(`${name}2`);
  assert.deepEqual(
    (await pending).map((reply) => [reply.id, errorOf(reply)]),
    [
      [1, undefined],
      [null, "InvalidRequest"],
      ["x", "UnknownTool"],
    ],
  );
  assert.equal(errorOf(await ask([])), "InvalidRequest");
  assert.match((await ask(Array(101).fill(call(1, "mirror")))).error.message, /nothing ran/);
}

async function checkProgress(begin, name) {
  let next = await begin(call("local", "stepper", { name }));
  assert.deepEqual(await next(), {
    jsonrpc: "2.0",
    method: "progress",
    params: { id: "local", progress: 1, message: "halfway" },
  });
  release(name);
  assert.equal((await next()).result.status, "success");

  next = await begin(call(8, "notes.hold", { id: name }));
  assert.deepEqual((await next()).params, { id: 8, progress: 1, message: `holding ${name}` });
  writeFileSync(`${site}/servers/notes/released-${name}`, "");
  assert.equal((await next()).result.data, name);
}

async function checkClosesWith(pattern, misbehave) {
  const socket = await connect();
  misbehave(socket);
  assert.match(await socket.closed, pattern);
}

const scenarios = {
  async socket() {
    await checkUpgrades();
    const socket = await connect();
    await checkCallsInFlight(socket);
    await checkBatch(socket.ask, "batch");
    await checkProgress((message) => (socket.say(message), socket.next), "steps");

    socket.send("{");
    assert.equal(errorOf(await socket.next()), "ParseError");
    socket.send('{"jsonrpc":"2.0",', { fin: false });
    socket.ping("between");
    assert.equal(String((await once(socket, "pong"))[0]), "between");
    socket.send('"id":1,"method":"list_tools"}');
    assert.ok((await socket.next()).result.tools);

    await checkClosesWith(/^1003/, (each) => each.send(Buffer.from("{}")));
    await checkClosesWith(/^1007/, (each) => each.send(Buffer.from([0xff]), { binary: false }));
    await checkClosesWith(/^1002/, (each) => each.send("{}", { mask: false }));
    await checkClosesWith(/^1009/, (each) => each.send(" ".repeat(2 ** 24 + 1)));

    const before = cancellations();
    socket.say([call(1, "waiter", { name: "left1" }), call(2, "waiter", { name: "left2" })]);
    await Promise.all([started("left1"), started("left2")]);
    socket.terminate();
    await until(() => cancellations() === before + 2);
  },

  async endings() {
    const key = toolgate("key", "create", "narrow", "--scopes", "tools:waiter").trim();
    const [busy, idle, other] = await Promise.all([connect({ key }), connect({ key }), connect()]);
    assert.equal(errorOf((await busy.ask([call(1, "mirror")]))[0]), "PermissionDenied");
    busy.say(call(2, "waiter", { name: "revoked" }));
    await started("revoked");
    toolgate("key", "revoke", "narrow");
    assert.ok((await busy.next()).error);
    assert.match(await busy.closed, /^1008 .*revoked/);
    assert.match(await idle.closed, /^1008/);

    const ended = (await other.ask(request(1, "create_session"))).result;
    const child = await connect({ key: ended.token });
    await other.ask(request(1, "end_session", { session_id: ended.session_id }));
    assert.match(await child.closed, /^1008 .*ended/);

    const deaf = await connect({ autoPong: false });
    await checkClosesWith(/^1008 .*slowly/, (each) => each.send("{", { fin: false }));
    assert.match(await deaf.closed, /^1001 .*ping/);

    const resting = await connect();
    other.say(call(3, "waiter", { name: "drained" }));
    await started("drained");
    process.kill(pid, "SIGTERM");
    assert.match(await resting.closed, /^1001/);
    assert.match((await other.ask(call(4, "mirror"))).error.message, /closing/);
    release("drained");
    assert.equal((await other.next()).result.status, "success");
    assert.match(await other.closed, /^1001/);
  },

  async http() {
    await checkBatch(async (batch) => JSON.parse(await textOf(await post(batch))), "batch");
    assert.equal((await post([call(undefined, "mirror")])).resume().statusCode, 204);
    assert.equal((await post([call(1, "mirror")], bearer("tg_wrong"))).resume().statusCode, 401);
    await checkProgress(async (message) => {
      const events = await stream(message);
      return () => nextMessage(events);
    }, "steps");

    let events = await stream(call(1, "absent"));
    assert.equal(errorOf(await nextMessage(events)), "UnknownTool");
    assert.equal(await nextOf(events), undefined);
    events = await stream([call(1, "stepper", { name: "steps" }), call(2, "mirror")]);
    assert.equal((await nextMessage(events)).params.id, 1);
    assert.equal((await nextMessage(events)).length, 2);

    events = await stream(call(1, "waiter", { name: "silent" }));
    assert.equal(await nextOf(events), ": keep-alive");
    await events.return();
    await until(() => cancellations() === 1);
  },

  async slowReaders() {
    const text = "é".repeat(2 ** 20);
    const [stalled, brisk] = await Promise.all([connect(), connect()]);
    const ids = [1, 2, 3, 4, 5, 6];
    stalled.pause();
    ids.forEach((id) => stalled.say(call(id, "mirror", { text })));
    const unread = await post(call(1, "mirror", { text }), { Expect: "100-continue" });
    const unheard = await stream(call(1, "mirror", { text }));
    assert.ok((await brisk.ask(call(1, "mirror", { text }))).result.data.text === text);

    stalled.resume();
    const replies = await stalled.take(ids.length);
    assert.deepEqual(replies.map((reply) => reply.id).sort(), ids);
    replies.push(JSON.parse(await textOf(unread)), await nextMessage(unheard));
    assert.ok(replies.every((reply) => reply.result.data.text === text));
  },

  async distrust() {
    const identity = { cert: read("client.pem"), key: read("client.pem") };
    const socket = await connect({ agent: new https.Agent({ ca, ...identity }) });
    writeFileSync(`${site}/server.pem`, read("renewed.pem"));
    writeFileSync(`${site}/clients.pem`, read("ca.pem") + read("other-ca.pem"));
    toolgate("reload");
    assert.ok((await socket.ask(request(1, "list_tools"))).result);
    writeFileSync(`${site}/clients.pem`, read("other-ca.pem"));
    toolgate("reload");
    assert.match(await socket.closed, /^1006/);
  },
};

await scenarios[scenario]();
process.exit(0);
