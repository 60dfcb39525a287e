// translation.mjs GATEWAY KEY_FILE [FOLDER]: with a folder, replays each recorded stream in it from
// the mock provider into the official SDKs, in all three APIs. Without, carries thinking through a
// tool call in each pairing. The gateway has a model for each API, under that API's name.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const [gateway, keyFile, folder] = process.argv.slice(2);
const options = { apiKey: readFileSync(keyFile, "utf8").trim(), maxRetries: 0 };
const openai = new OpenAI({ ...options, baseURL: `${gateway}/v1` });
const anthropic = new Anthropic({ ...options, baseURL: gateway });

const PROVIDERS = {
  "openai-chat": "chat", "compatible-chat": "chat", "openai-responses": "responses",
  anthropic: "messages",
};

// A file can hold several streams in a row.
function streamsIn(path) {
  const lines = readFileSync(path, "utf8").split("\n").map((line) => line.replace(/^data: /, ""));
  const streams = [[]];
  for (const event of lines.filter((line) => line.startsWith("{")).map((l) => JSON.parse(l))) {
    streams.at(-1).push(event);
    if (["message_stop", "response.completed"].includes(event.type)) streams.push([]);
  }
  return streams.filter((events) => events.length > 0);
}

function framed(api, events) {
  const frames = events.map((event) =>
    `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  return [frames.join("") + (api === "chat" ? "data: [DONE]\n\n" : "")];
}

function parsed(json) {
  try {
    return JSON.parse(json || "{}");
  } catch {
    return "cut short";
  }
}

const joined = (parts, pick) => parts.map((part) => pick(part) ?? "").join("");

function ofItems(items) {
  const content = items.filter((item) => item.type === "message").flatMap((item) => item.content);
  const calls = items.filter((item) => /^(function|custom_tool)_call$/.test(item.type));
  return {
    text: joined(content, (part) => part.text ?? part.refusal),
    calls: calls.map((call) =>
      [call.call_id, call.name, call.input ? { input: call.input } : parsed(call.arguments)]),
  };
}

// What a recording says, worked out with neither the gateway nor an SDK.
const meanings = {
  chat(events) {
    const deltas = events.flatMap((event) => event.choices).filter((choice) => choice.index === 0)
      .map((choice) => choice.delta);
    const calls = [];
    for (const { id, function: { name, arguments: piece } } of
      deltas.flatMap((delta) => delta.tool_calls ?? [])) {
      if (id) calls.push([id, name, ""]);
      calls.at(-1)[2] += piece ?? "";
    }
    return {
      text: joined(deltas, (delta) => delta.content || delta.refusal),
      calls: calls.map(([id, name, json]) => [id, name, parsed(json)]),
    };
  },
  responses: (events) => ofItems(events.at(-1).response.output),
  messages(events) {
    const jsonOf = (index) =>
      joined(events.filter((event) => event.index === index), (e) => e.delta?.partial_json);
    return {
      text: joined(events, ({ delta }) => delta?.text ?? delta?.stop_details?.explanation),
      calls: events.filter((event) => event.content_block?.type === "tool_use")
        .map(({ index, content_block: { id, name } }) => [id, name, parsed(jsonOf(index))]),
    };
  },
};

const clients = {
  chat: {
    stream: (model, messages) =>
      openai.chat.completions.stream({ model, messages }).finalChatCompletion(),
    whole: (model, messages) => openai.chat.completions.create({ model, messages }),
    meaning: ({ choices: [{ message }] }) => ({
      text: (message.content ?? "") + (message.refusal ?? ""),
      calls: (message.tool_calls ?? []).map((call) =>
        [call.id, call.function.name, parsed(call.function.arguments)]),
    }),
  },
  responses: {
    stream: (model, input) => openai.responses.stream({ model, input }).finalResponse(),
    whole: (model, input) => openai.responses.create({ model, input }),
    meaning: (response) => ofItems(response.output),
  },
  messages: {
    stream: (model, messages) =>
      anthropic.messages.stream({ model, messages, max_tokens: 99 }).finalMessage(),
    whole: (model, messages) => anthropic.messages.create({ model, messages, max_tokens: 99 }),
    meaning: ({ content, stop_reason, stop_details }) => ({
      text: joined(content, (block) => block.text) + (stop_details?.explanation ?? ""),
      calls: content.filter((block) => block.type === "tool_use").map(({ id, name, input }) =>
        [id, name, stop_reason === "max_tokens" ? "cut short" : input]),
    }),
  },
};

const scripted = (step) => [{ role: "user", content: `do ${JSON.stringify(step)}` }];

async function check(name, provider, events) {
  const replay = scripted({ events: framed(provider, events) });
  if (events.some((event) => event.type === "error")) {
    for (const client of Object.values(clients)) {
      await assert.rejects(client.stream(provider, replay), /exceeded your current quota/);
    }
    return;
  }
  const expected = meanings[provider](events);
  // The provider's unstreamed answer is what its own SDK makes of the stream.
  const whole = scripted({ body: await clients[provider].stream(provider, replay) });
  for (const [api, client] of Object.entries(clients)) {
    const label = { name, api };
    assert.deepEqual({ label, ...client.meaning(await client.stream(provider, replay)) },
      { label, ...expected });
    const unstreamed = client.meaning(await client.whole(provider, whole));
    assert.equal(unstreamed.text, expected.text, `${name}, unstreamed, as ${api}`);
    if (expected.calls.every(([, , input]) => input !== "cut short")) {
      assert.deepEqual({ label, calls: unstreamed.calls }, { label, calls: expected.calls });
    }
  }
}

async function replayAll() {
  const checks = Object.entries(PROVIDERS).flatMap(([subfolder, provider]) =>
    readdirSync(`${folder}/${subfolder}`).flatMap((name) =>
      streamsIn(`${folder}/${subfolder}/${name}`).map((events) => [name, provider, events])));
  console.log(checks.length);
  await Promise.all(Array.from({ length: 4 }, async () => {
    while (checks.length > 0) await check(...checks.pop());
  }));
}

// A reply appended as it came, and the result of its call.
const continuations = {
  chat: ({ choices: [{ message }] }) =>
    [message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: "done" }],
  responses: ({ output }) =>
    [...output, { type: "function_call_output", call_id: output.at(-1).call_id, output: "done" }],
  messages: ({ content }) => [{ role: "assistant", content }, { role: "user",
    content: [{ type: "tool_result", tool_use_id: content.at(-1).id, content: "done" }] }],
};

async function carryThinking() {
  for (const [api, client] of Object.entries(clients)) {
    for (const provider of ["responses", "messages"]) {
      for (const think of ["", "Let me \"see\",\nthen."]) {
        const turns = scripted({ think, calls: [{ name: "f" }] });
        turns.push(...continuations[api](await client.stream(provider, turns)));
        assert.equal(client.meaning(await client.stream(provider, turns)).text, "got: done");
      }
    }
  }
}

await (folder ? replayAll() : carryThinking());
