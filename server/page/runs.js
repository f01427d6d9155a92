// Follows and cancels runs, through dropped connections.

import { call, failureOf, isDrop } from "./api.js";
import { pause } from "./dom.js";

/**
 * @typedef {{input_tokens: number, output_tokens: number, cost_usd?: number}} Usage
 *
 * @typedef {object} Run
 * @property {string} run_id
 * @property {string} status
 * @property {number} [position]
 * @property {string} [preview]
 * @property {string} created_at
 * @property {string} [started_at]
 * @property {string} [finished_at]
 * @property {string} [result]
 * @property {string} [result_base64]
 * @property {string} [conversation_id]
 * @property {string} [commit]
 * @property {string} [ref]
 * @property {{files: number, insertions: number, deletions: number}} [changes]
 * @property {boolean} [answer_truncated]
 * @property {boolean} [history_truncated]
 * @property {boolean} [thread_restarted]
 * @property {import("./files.js").ListedFile[]} [files]
 * @property {Usage} [usage]
 * @property {import("./api.js").Failure} [error]
 *
 * @typedef {Run & {type: string, id: number, text?: string, base64?: string}} RunEvent
 */

// Keep-alives come every 10 s.
const silenceLimit = 30_000;

/** @param {string} status */
export function isUnderWay(status) {
  return ["pending_approval", "queued", "running"].includes(status);
}

/** @param {string} encoded */
export function decodeBase64(encoded) {
  return Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
}

/**
 * Repeats a call that is safe to repeat for as long as the relay is away or busy, or the key is being corrected.
 * @template T
 * @param {() => Promise<T>} attempt
 * @param {AbortSignal} [left] ends the repeats
 */
async function insist(attempt, left) {
  for (let delay = 100; ; delay = Math.min(2 * delay, 2000)) {
    try {
      return await attempt();
    } catch (thrown) {
      const failure = failureOf(thrown);
      if (left?.aborted || !(isDrop(failure) || failure.retryable || ["UNAUTHORIZED", "HTTP_ERROR", "NODE_UNAVAILABLE"].includes(failure.code))) throw thrown;
    }
    await pause(delay);
  }
}

/**
 * Reports each event once, and returns the finished run.
 * @param {string} runID
 * @param {{onEvent: (event: RunEvent) => void, onContact?: (connected: boolean) => void}} watcher
 * @param {AbortSignal} left
 * @returns {Promise<Run>}
 */
export function followRun(runID, { onEvent, onContact }, left) {
  let last = 0;
  return insist(async () => {
    const watchdog = new AbortController();
    let timer = setTimeout(() => watchdog.abort(), silenceLimit);
    try {
      const response = await call(`v1/runs/${runID}/events`, { headers: { "Last-Event-ID": String(last) }, signal: AbortSignal.any([watchdog.signal, left]) });
      onContact?.(true);
      for await (const line of lines(response)) {
        clearTimeout(timer);
        timer = setTimeout(() => watchdog.abort(), silenceLimit);
        if (!line.startsWith("data:")) continue;
        /** @type {RunEvent} */
        const event = JSON.parse(line.slice("data:".length));
        if (event.type === "done") return event;
        last = event.id;
        onEvent(event);
      }
      throw new Error("the events ended before the run did");
    } catch (thrown) {
      onContact?.(false);
      throw thrown;
    } finally {
      clearTimeout(timer);
    }
  }, left);
}

/** @param {Response} response */
async function* lines(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  for (let chunk; (chunk = await reader?.read()) && !chunk.done; ) {
    const pieces = chunk.value.split("\n");
    pieces[0] = partial + pieces[0];
    partial = pieces.pop() ?? "";
    yield* pieces;
  }
}

/**
 * Returns once the relay has heard it, or has no such run.
 * @param {string} runID
 */
export async function cancelRun(runID) {
  await insist(() => call(`v1/runs/${runID}/cancel?wait=0`, { method: "POST" })).catch(() => {});
}
