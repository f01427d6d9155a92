// Starts a run by the rules of relay ask: however often the connection drops, the request runs at most once.

import { callJSON, callWithoutKey, failureOf, isDrop, Refusal, replyTimeout } from "./api.js";
import { pause } from "./dom.js";
import { randomID } from "./session.js";

/**
 * A request on its way. It is stored, so that a reload goes on with the same one.
 * @typedef {object} Sending
 * @property {string} key for idempotency
 * @property {string} body
 * @property {string} sender the name of the access key, as another's idempotency keys are not ours
 * @property {number} fileCount
 * @property {number} [firstSent] set once an attempt may have arrived
 * @property {boolean} [cancelled]
 */

/** How long resending goes on unasked. It rides out a change of Wi-Fi. */
export const outageTimeout = 120_000;
// The relay's own least rate for a body, in bytes a millisecond.
const minRate = 8;
// A resend that claims this age joins its run if there is one, and can never start one.
const ancientSeconds = 2e9;

/** The request may have arrived, and sending it again under its key is safe. */
export class Undecided extends Refusal {}

/**
 * @param {Sending} sending
 * @param {File[]} files
 * @param {{onFirstSent: () => void, onOutage: () => void, cancel: AbortSignal}} watcher
 * @returns {Promise<import("./runs.js").Run>}
 */
export async function startRun(sending, files, { onFirstSent, onOutage, cancel }) {
  for (let delay = 100, outageBegan = 0; ; delay = Math.min(2 * delay, 2000)) {
    const isResend = sending.firstSent !== undefined;
    const onlyLooks = sending.cancelled;
    try {
      // A browser cannot tell a request that never left from one that was cut off. This can.
      await callWithoutKey("healthz");
      if (!isResend && sending.cancelled) throw new Refusal({ code: "CANCELLED", message: "nothing was sent" });
      sending.firstSent ??= Date.now();
      if (!isResend) onFirstSent();
      const age = onlyLooks ? ancientSeconds : Math.max(0, Date.now() - sending.firstSent) / 1000;
      return await post(sending, files, isResend ? { "X-Relay-Resend-Age": String(age) } : {}, onlyLooks ? [] : [cancel]);
    } catch (thrown) {
      const failure = failureOf(thrown);
      if (sending.firstSent === undefined) throw thrown;
      if (onlyLooks && failure.code === "OUTCOME_UNKNOWN") throw new Refusal({ code: "CANCELLED", message: "the relay is not running this request" });
      // A relay gives these refusals before it looks for the first attempt.
      if (isResend && (failure.retryable || ["UNAUTHORIZED", "HTTP_ERROR", "NODE_UNAVAILABLE"].includes(failure.code)) && !isDrop(failure)) throw new Undecided(failure);
      if (!isDrop(failure)) throw thrown;
      if (Date.now() - (outageBegan ||= Date.now()) > outageTimeout) throw new Undecided(failure);
    }
    onOutage();
    await pause(delay);
  }
}

/**
 * @param {Sending} sending
 * @param {File[]} files
 * @param {Record<string, string>} headers
 * @param {AbortSignal[]} signals
 */
function post({ key, body }, files, headers, signals) {
  const content = files.length ? upload(body, files) : new Blob([body], { type: "application/json" });
  const { conversation_id: conversation, fork_conversation_id: source = conversation } = JSON.parse(body);
  return callJSON("v1/runs", {
    method: "POST",
    body: content,
    headers: { ...headers, "Idempotency-Key": key, ...(source && { "X-Relay-Conversation-Id": source }) },
    signal: AbortSignal.any([...signals, AbortSignal.timeout(replyTimeout + Math.ceil(content.size / minRate))]),
  });
}

/**
 * Not FormData, which turns a quote in a file's name into %22.
 * @param {string} request
 * @param {File[]} files
 */
function upload(request, files) {
  const boundary = randomID();
  const part = (/** @type {string} */ fields, /** @type {BlobPart} */ content) => [`--${boundary}\r\nContent-Disposition: form-data; ${fields}\r\n\r\n`, content, "\r\n"];
  const escaped = (/** @type {string} */ name) => Array.from(new TextEncoder().encode(name), (byte) => "%" + byte.toString(16).padStart(2, "0")).join("");
  const parts = [...part("name=request", request), ...files.flatMap((file) => part(`name=file; filename*=UTF-8''${escaped(file.name)}`, file)), `--${boundary}--\r\n`];
  return new Blob(parts, { type: "multipart/form-data; boundary=" + boundary });
}
