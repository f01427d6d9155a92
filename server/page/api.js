// The relay's HTTP interface.

/**
 * @typedef {object} Card
 * @property {{execution_timeout_seconds: number, max_request_bytes: number, max_output_bytes: number}} limits
 *
 * @typedef {object} Reply
 * @property {string} result
 * @property {string} [result_base64]
 * @property {string} [conversation_id]
 * @property {boolean} [history_truncated]
 *
 * @typedef {object} Failure
 * @property {string} code
 * @property {string} message
 * @property {string} [hint]
 * @property {string} [run_id]
 * @property {string} [output]
 * @property {string} [stderr]
 *
 * @typedef {{reply: Reply} | {failure: Failure}} Outcome
 */

/** The relay's address with any path prefix, and none of the secrets that a link may carry. */
export const base = new URL(".", location.origin + location.pathname).href;

// Not crypto.randomUUID, which a page on plain HTTP lacks.
const callerID = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) =>
  byte.toString(16).padStart(2, "0"),
).join("");

/** @returns {Promise<Card | undefined>} undefined if the card cannot be had */
export async function fetchCard() {
  try {
    const card = await (await fetch(base + ".well-known/agent-card.json")).json();
    return card.limits ? card : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Runs one turn. It never rejects: whatever goes wrong is a Failure.
 * @param {string} key
 * @param {string} input
 * @param {string | undefined} conversationID undefined starts a conversation
 * @returns {Promise<Outcome>}
 */
export async function invoke(key, input, conversationID) {
  const conversation = conversationID ? { conversation_id: conversationID } : { new_conversation: true };
  try {
    const response = await fetch(base + "v1/invoke", {
      method: "POST",
      headers: {
        "Authorization": "Bearer " + headerBytes(key),
        "Content-Type": "application/json",
        "X-Relay-Caller-Id": callerID,
      },
      body: JSON.stringify({ input, ...conversation }),
      redirect: "error",
    });
    return interpret(response, await response.text());
  } catch {
    return {
      failure: {
        code: "CONNECTION_ERROR",
        message: "the connection to the relay failed",
        hint: "check your network and that the relay is still running",
      },
    };
  }
}

/**
 * @param {Response} response
 * @param {string} text
 * @returns {Outcome}
 */
function interpret(response, text) {
  const body = parse(text);
  if (response.ok && typeof body?.result === "string") return { reply: body };
  if (typeof body?.error?.message === "string") return { failure: body.error };
  return {
    failure: {
      code: response.ok ? "INVALID_RESPONSE" : "HTTP_ERROR",
      message: `the reply (HTTP ${response.status}) did not come from a relay`,
      hint: "a proxy in front of the relay may have answered in its place",
    },
  };
}

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * Spells text as UTF-8, since fetch sends each character of a header as one byte.
 * @param {string} text
 */
function headerBytes(text) {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}
