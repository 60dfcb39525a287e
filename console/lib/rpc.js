// JSON-RPC to the admin port.
import { sourceAt } from "./json.js";
import { authorization, hasKey } from "./key.js";

/** @import { Answer } from "./types.js" */

const sources = new WeakMap();
const refusals = new EventTarget();

export class Failure extends Error {
  /**
   * @param {string} message
   * @param {{error_code?: string, req_id?: string, errors?: {path: string, message: string}[]}} data
   */
  constructor(message, data = {}) {
    super(message);
    this.data = data;
  }
}

async function post(body, signal) {
  try {
    const headers = { Authorization: authorization(), "Content-Type": "application/json" };
    const response = await fetch("/rpc", {
      method: "POST",
      headers,
      body,
      signal,
      redirect: "error",
    });
    const text = await response.text();
    return { status: response.status, text, reply: JSON.parse(text) };
  } catch {
    signal?.throwIfAborted();
    throw new Failure("The gateway did not answer. Check that it is running, and can be reached.");
  }
}

/**
 * @param {string} method
 * @param {object | string} [params]  a string is their JSON
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer>}
 * @throws {Failure}
 */
export async function ask(method, params = {}, signal) {
  if (!hasKey()) {
    throw new Failure("You have signed out.");
  }
  const given = typeof params === "string" ? params : JSON.stringify(params);
  const body = `{"jsonrpc":"2.0","id":"console","method":"${method}","params":${given}}`;
  const { status, text, reply } = await post(body, signal);
  if (status === 401) {
    refusals.dispatchEvent(new Event("refused"));
  }
  if (!reply.result) {
    throw new Failure(reply.error?.message ?? `The answer was HTTP ${status}.`, reply.error?.data);
  }
  sources.set(reply.result, text);
  return reply.result;
}

/**
 * A part of what `ask` gave, as the gateway wrote it.
 * @param {Answer} result
 * @param {...(string | number)} path
 */
export const sourceOf = (result, ...path) => sourceAt(sources.get(result), "result", ...path);

/**
 * @param {() => void} then
 * @param {AbortSignal} signal
 */
export function whenKeyIsRefused(then, signal) {
  refusals.addEventListener("refused", then, { signal });
}
