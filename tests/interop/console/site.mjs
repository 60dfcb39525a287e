// A gateway with the sort of tools, keys and changes that the console is for.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { newSite, startProgram } from "../../conformance/gateway.mjs";

export const MANY_TOOLS = 5000;
export const MANY_FILES = 10_000;
export const CRM_SECRET = "only-for-the-crm";
export const HOSTILE = '<img src=x onerror="document.title=1">\u202egnp.exe\u200b';

const NGINX = `server {
    listen 443 ssl;
    server_name shop.example.com;
    ssl_protocols TLSv1 TLSv1.1 TLSv1.2;
    ssl_certificate /etc/ssl/shop.pem;

    location / {
        proxy_pass http://storefront;
    }
}
`;
const HARDEN = `sed -i -e "s/ssl_protocols .*;/ssl_protocols $2;/" \\
  -e '/ssl_certificate /a\\    add_header Strict-Transport-Security "max-age=31536000";' "sites/$1.conf"
rm snippets/legacy-ciphers.conf
echo "hardened $1"
`;

const parameters = (properties, required = []) => ({ type: "object", properties, required });
const note = (name, description) => ({
  name,
  description,
  inputSchema: parameters({ query: { type: "string" } }),
});

export async function eventually(what, check) {
  for (const deadline = Date.now() + 15_000; !(await check()); await sleep(20)) {
    if (Date.now() > deadline) {
      throw new Error(`waited in vain for ${what}`);
    }
  }
}

function furnish(root, write) {
  const declare = (name, rest) => write(`tools/${name}.json`, JSON.stringify({ name, ...rest }));
  const within = (folder) => ({ write: [`${root}/${folder}`], cwd: `${root}/${folder}` });
  write("nginx/sites/shop.conf", NGINX);
  write("nginx/snippets/legacy-ciphers.conf", "ssl_ciphers HIGH:MEDIUM:RC4:3DES;\n");
  write("exports/README", "");
  write("tools/bin/harden.sh", HARDEN);
  declare("nginx.harden_tls", {
    description: "Limit one site to the given versions of TLS.",
    dangerous: true,
    endpoint: { command: ["sh", "./bin/harden.sh", "{site}", "{protocols}"] },
    parameters: parameters({ site: { type: "string" }, protocols: { type: "string" } }, [
      "site",
      "protocols",
    ]),
    sandbox: within("nginx"),
  });
  declare("exports.write", {
    description: "Save a report.",
    dangerous: true,
    endpoint: { command: ["tee", "report.txt"], stdin: "{text}" },
    parameters: parameters({ text: { type: "string" } }, ["text"]),
    sandbox: within("exports"),
  });
  declare("exports.reshard", {
    description: "Split the exports into one file for each customer.",
    dangerous: true,
    endpoint: {
      command: ["sh", "-c", `seq -f customer-%05g.csv ${MANY_FILES} | xargs touch; rm README`],
    },
    sandbox: within("exports"),
  });
  declare("orders.lookup", {
    description: "Look an order up by its number.",
    read_only: true,
    endpoint: { command: ["cat"] },
    parameters: parameters(
      {
        order: { type: "integer", minimum: 1, description: "As printed on the invoice." },
        region: { anyOf: [{ enum: ["eu", "us"] }, { type: "null" }], default: "eu" },
        with_items: { type: "boolean" },
        fields: { type: "array", description: "Only these members of the order." },
      },
      ["order"],
    ),
  });
  declare("billing.sync", {
    description: "Send today's invoices.",
    endpoint: { command: ["false"] },
  });
  declare("billing.refund", {
    description: "Refund an order.",
    dangerous: true,
    approvers: ["finance"],
    endpoint: { command: ["true"] },
  });
  declare("wiki", { type: "mcp", command: ["false"] });

  fs.cpSync(new URL("../../fixtures/scripted", import.meta.url), `${root}/scripted`, {
    recursive: true,
  });
  for (const name of ["notes", "cloud"]) {
    const folder = `${root}/servers/${name}`;
    write(`servers/${name}/quirks`, "watch only_tools");
    declare(name, {
      type: "mcp",
      command: [
        "/usr/bin/python3",
        "-ESB",
        `${root}/scripted/main.py`,
        "stdio",
        "2025-11-25",
        folder,
      ],
      sandbox: { read: [`${root}/scripted`], write: [folder] },
    });
  }
  const cloud = Array.from({ length: MANY_TOOLS }, (_, i) =>
    note(`describe_${i}`, `Describe resource ${i}.`),
  );
  write("servers/cloud/tools.json", JSON.stringify(cloud));
  write(
    "config/gateway.yaml",
    JSON.stringify({
      port: 0,
      groups: { finance: {} },
      rate_limit: { enabled: false },
      log: { file: `${root}/log` },
    }),
  );
}

async function furnishRest(root, write) {
  const script = `${import.meta.dirname}/../../fixtures/rest_service.py`;
  write("servers/crm/journal", "");
  const service = spawn("python3", [script, `${root}/servers/crm`, "0"]);
  process.prependListener("exit", () => service.kill());
  const [port] = await once(service.stdout, "data");
  const account = {
    parameters: [{ name: "id", in: "path", required: true, schema: { type: "string" } }],
    get: { operationId: "getAccount", responses: {} },
    delete: { operationId: "deleteAccount", responses: {} },
  };
  const info = { title: "CRM", version: "1" };
  write(
    "crm.json",
    JSON.stringify({ openapi: "3.0.3", info, paths: { "/accounts/{id}": account } }),
  );
  write(
    "tools/crm.json",
    JSON.stringify({
      name: "crm",
      type: "openapi",
      spec: `${root}/crm.json`,
      endpoint: `http://127.0.0.1:${port}/v1`,
      credentials: { type: "bearer", value: CRM_SECRET },
      overrides: { deleteAccount: { dangerous: true } },
    }),
  );
}

/** @param {string} build */
export async function startSite(build, root = newSite()) {
  const read = (path) => fs.readFileSync(`${root}/${path}`, "utf8");
  function write(path, text) {
    fs.mkdirSync(dirname(`${root}/${path}`), { recursive: true });
    fs.writeFileSync(`${root}/draft`, text);
    fs.renameSync(`${root}/draft`, `${root}/${path}`);
  }
  const config = ["--config", `${root}/config/gateway.yaml`];
  const toolgate = (...words) =>
    execFileSync(`${build}/toolgate`, [...config, ...words], { stdio: "pipe" })
      .toString()
      .trim();
  const listNotes = (description) =>
    write("servers/notes/tools.json", JSON.stringify([note("search", description)]));
  const listings = (server) => read("log").split(`'${server}' lists `).length - 1;
  const writeSkill = (body) =>
    write(
      "tools/skills/triage/SKILL.md",
      `---\nname: triage\ndescription: Sorts alerts.\n---\n${body}\n`,
    );

  // An overlay leaves a folder that not even its owner may enter, and so remove.
  process.prependListener("exit", () => spawnSync("chmod", ["-R", "u+rwX", root]));
  furnish(root, write);
  await furnishRest(root, write);
  listNotes("Search the team's notes.");
  writeSkill("Read the alert.\nPage the owner.");
  const [gateway, url] = await startProgram([`${build}/toolgated`, ...config], /http:\S+\d/);
  await eventually("the servers", () => ["notes", "cloud", "crm"].every(listings));

  return {
    gateway,
    read,
    toolgate,
    console: `${JSON.parse(toolgate("status", "--json")).admin_address}/console`,
    newKey: (name, scopes) => toolgate("key", "create", name, "--scopes", scopes),

    /** `given` is the arguments' JSON. */
    async call(tool, given = "{}", key = read("state/agent.key").trim()) {
      const body = `{"jsonrpc":"2.0","id":1,"method":"call_tool","params":{"tool":"${tool}","arguments":${given}}}`;
      const response = await fetch(`${url}/rpc`, {
        method: "POST",
        headers: { Authorization: `Bearer ${key}` },
        body,
      });
      const { result, error } = await response.json();
      return result ?? error;
    },

    async rewordNotes(description) {
      const before = listings("notes");
      listNotes(description);
      await eventually("the new list", () => listings("notes") > before);
    },

    editSkill(body) {
      writeSkill(body);
      toolgate("skill", "list");
    },
  };
}
