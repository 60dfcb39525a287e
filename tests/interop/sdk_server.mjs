// A stdio server made with the official SDK of the stateless revision.
import {
  McpServer,
  acceptedContent,
  fromJsonSchema,
  inputRequired,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const having = (properties) => ({ type: "object", properties });
const says = (text) => ({ content: [{ type: "text", text }] });
let cancellations = 0;

function greet(_, { mcpReq }) {
  const answer = acceptedContent(mcpReq.inputResponses, "who");
  if (answer) {
    return says(`Hello, ${answer.name}.`);
  }
  const requestedSchema = having({ name: { type: "string" } });
  return inputRequired({
    inputRequests: { who: inputRequired.elicit({ message: "Who are you?", requestedSchema }) },
  });
}

async function wait(_, { mcpReq }) {
  const cancelled = new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
  const params = { progressToken: mcpReq._meta.progressToken, progress: 1 };
  await mcpReq.notify({ method: "notifications/progress", params });
  await cancelled;
  cancellations++;
  return says("too late");
}

serveStdio(({ era }) => {
  const server = new McpServer({ name: "stateless", version: "1.0.0" });
  const tools = {
    greet,
    wait,
    era: () => says(era),
    cancellations: () => says(`${cancellations}`),
  };
  for (const [name, handler] of Object.entries(tools)) {
    server.registerTool(name, { inputSchema: fromJsonSchema(having({})) }, handler);
  }
  return server;
});
