// Requests to the relay, and their failures.

import { base, callerID, currentKey, dropKey, keyEvents } from "./session.js";

/**
 * @typedef {object} Failure
 * @property {string} code
 * @property {string} message
 * @property {number} [status]
 * @property {boolean} [retryable]
 * @property {number} [retry_after_seconds]
 * @property {string} [param]
 * @property {string} [run_id]
 * @property {string} [output]
 * @property {string} [stderr]
 * @property {import("./runs.js").Usage} [usage]
 */

/** A relay that takes longer than this over a small reply is out of reach. */
export const replyTimeout = 20_000;

/** A failure on its way to the person. */
export class Refusal extends Error {
  /** @param {Failure} failure */
  constructor(failure) {
    super(failure.message);
    this.failure = failure;
  }
}

/**
 * Whatever is not a Refusal is the browser's way of saying that the network failed.
 * @param {unknown} thrown
 * @returns {Failure}
 */
export function failureOf(thrown) {
  return thrown instanceof Refusal ? thrown.failure : { code: "CONNECTION_ERROR", message: "the relay cannot be reached" };
}

/**
 * Reports a failure on the way to the relay, a proxy's included.
 * @param {Failure} failure
 */
export function isDrop({ code, status = 0 }) {
  return code === "CONNECTION_ERROR" || (code === "NODE_UNAVAILABLE" && status !== 503) || (code === "HTTP_ERROR" && status >= 502 && status <= 504);
}

/**
 * Returns a successful response, and throws otherwise.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function callWithoutKey(path, options = {}) {
  const response = await fetch(base + path, { signal: AbortSignal.timeout(replyTimeout), cache: "no-store", redirect: "error", ...options });
  if (response.ok) return response;
  const body = await response.json().catch(() => undefined);
  throw new Refusal(typeof body?.error?.message === "string" ? body.error : {
    code: "HTTP_ERROR", status: response.status, message: `something else answered in the relay's place (HTTP ${response.status})`,
  });
}

/**
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} [options]
 */
export async function call(path, options = {}) {
  const key = currentKey();
  if (!key) throw new Refusal({ code: "UNAUTHORIZED", message: "there is no access key" });
  const headers = { "Authorization": "Bearer " + headerBytes(key), "X-Relay-Caller-Id": callerID(), "X-Relay-Features": "conversations", ...options.headers };
  try {
    return await callWithoutKey(path, { ...options, headers });
  } catch (thrown) {
    if (failureOf(thrown).code === "UNAUTHORIZED") {
      dropKey(key);
      keyEvents.dispatchEvent(new Event("refused"));
    }
    throw thrown;
  }
}

/**
 * @param {string} path
 * @param {Parameters<typeof call>[1]} [options]
 */
export async function callJSON(path, options) {
  return (await call(path, options)).json();
}

/**
 * Spells text as UTF-8, since fetch sends each character of a header as one byte.
 * @param {string} text
 */
function headerBytes(text) {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}
