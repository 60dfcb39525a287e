// agent.mjs URL KEY: runs the agent over a WebSocket, and prints the type of each step that came
// before the result, and then its status.
import WebSocket from "ws";

const [url, key] = process.argv.slice(2);
const socket = new WebSocket(url, { headers: { Authorization: `Bearer ${key}` } });
const seen = [];
socket.on("open", () =>
  socket.send(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "run_agent", params: { intent: "go" } })));
socket.on("message", (text) => {
  const { params, result, error } = JSON.parse(text);
  seen.push(params?.step.type ?? result?.status ?? error.message);
  if (!params) {
    console.log(seen.join(" "));
    socket.close();
  }
});
