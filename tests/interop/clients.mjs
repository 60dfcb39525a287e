// The official MCP clients of both eras, behind one face. Each loads only when it is wanted.
export const HANDSHAKE = "2025-11-25";
export const STATELESS = "2026-07-28";
const INFO = { name: "interop", version: "1.0.0" };

async function handshakeClient(capabilities) {
  const sdk = (path) => import(`@modelcontextprotocol/sdk/${path}.js`);
  const { Client } = await sdk("client/index");
  const types = await sdk("types");
  const schemaOf = (method) =>
    [...types.ServerRequestSchema.options, ...types.ServerNotificationSchema.options].find(
      (schema) => schema.shape.method.value === method,
    );
  const client = new Client(INFO, { capabilities });
  return {
    client,
    call: (name, args, options) => client.callTool({ name, arguments: args }, undefined, options),
    answer: (method, handler) => client.setRequestHandler(schemaOf(method), handler),
    hear: (method, handler) => client.setNotificationHandler(schemaOf(method), handler),
    transports: {
      mcp: async () => (await sdk("client/streamableHttp")).StreamableHTTPClientTransport,
      sse: async () => (await sdk("client/sse")).SSEClientTransport,
      stdio: async () => (await sdk("client/stdio")).StdioClientTransport,
    },
  };
}

async function statelessClient(capabilities) {
  const sdk = await import("@modelcontextprotocol/client");
  const versionNegotiation = { mode: { pin: STATELESS } };
  const client = new sdk.Client(INFO, { capabilities, versionNegotiation });
  const _meta = { "io.modelcontextprotocol/logLevel": "debug" };
  return {
    client,
    call: (name, args, options) => client.callTool({ name, arguments: args, _meta }, options),
    answer: (method, handler) => client.setRequestHandler(method, handler),
    hear: (method, handler) => client.setNotificationHandler(method, handler),
    transports: {
      mcp: async () => sdk.StreamableHTTPClientTransport,
      stdio: async () => (await import("@modelcontextprotocol/client/stdio")).StdioClientTransport,
    },
  };
}

// `over` is "mcp" or "sse", at `url`; or "stdio", by `command`. `answers` has a function for each
// method that the client lets a server ask.
export async function connect({ revision, over = "mcp", url, command, key, answers = {} }) {
  const capabilities = {
    ...(answers["elicitation/create"] && { elicitation: { form: { applyDefaults: true } } }),
    ...(answers["sampling/createMessage"] && { sampling: {} }),
    ...(answers["roots/list"] && { roots: {} }),
  };
  const face = await (revision === STATELESS ? statelessClient : handshakeClient)(capabilities);
  for (const [method, handler] of Object.entries(answers)) {
    face.answer(method, handler);
  }
  const Transport = await face.transports[over]();
  const requestInit = { headers: key ? { Authorization: `Bearer ${key}` } : {} };
  await face.client.connect(
    over === "stdio"
      ? new Transport({ command: command[0], args: command.slice(1), env: { TOOLGATE_KEY: key } })
      : new Transport(new URL(`${url}/${over}`), { requestInit }),
  );
  return face;
}
