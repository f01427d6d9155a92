// Requests to the relay, and their failures.

import { base, session } from "./session.js";

/**
 * @typedef {object} Card
 * @property {string[]} features
 * @property {{execution_timeout_seconds: number, max_request_bytes: number, max_output_bytes: number, max_file_bytes?: number}} limits
 *
 * @typedef {object} Failure
 * @property {string} code
 * @property {string} message
 * @property {string} [hint]
 * @property {string} [run_id]
 * @property {string} [output]
 * @property {string} [stderr]
 */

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
  if (thrown instanceof Refusal) return thrown.failure;
  return { code: "CONNECTION_ERROR", message: "the connection to the relay failed", hint: "check your network and that the relay is still running" };
}

/** @returns {Promise<Card | undefined>} undefined if the card cannot be had */
export async function fetchCard() {
  try {
    const card = await (await fetch(base + ".well-known/agent-card.json", { cache: "no-cache" })).json();
    return card.limits ? card : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Returns a successful response, and throws otherwise.
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} [options]
 */
export async function call(path, options = {}) {
  const headers = { "Authorization": "Bearer " + headerBytes(session.key), "X-Relay-Caller-Id": session.callerID, ...options.headers };
  const response = await fetch(base + path, { ...options, headers, redirect: "error" });
  if (response.ok) return response;
  const body = await response.json().catch(() => undefined);
  throw typeof body?.error?.message === "string" ? new Refusal(body.error) : notARelay(response);
}

/** @param {Response} response */
export function notARelay(response) {
  return new Refusal({
    code: response.ok ? "INVALID_RESPONSE" : "HTTP_ERROR",
    message: `the reply (HTTP ${response.status}) did not come from a relay`,
    hint: "a proxy in front of the relay may have answered in its place",
  });
}

/**
 * Spells text as UTF-8, since fetch sends each character of a header as one byte.
 * @param {string} text
 */
function headerBytes(text) {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}
