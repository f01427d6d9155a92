// Starts runs and follows them, through dropped connections.

import { call, notARelay, Refusal } from "./api.js";
import { randomID, session } from "./session.js";

/**
 * @typedef {{name: string, size: number}} OutputFile
 *
 * @typedef {object} Run
 * @property {string} run_id
 * @property {string} status
 * @property {number} [position]
 * @property {string} created_at
 * @property {string} [finished_at]
 * @property {string} [result]
 * @property {string} [result_base64]
 * @property {string} [conversation_id]
 * @property {boolean} [answer_truncated]
 * @property {boolean} [history_truncated]
 * @property {boolean} [thread_restarted]
 * @property {OutputFile[]} [files]
 * @property {{input_tokens: number, output_tokens: number, cost_usd?: number}} [usage]
 * @property {import("./api.js").Failure} [error]
 *
 * @typedef {Run & {type: string, id: number, text?: string, base64?: string}} RunEvent
 */

const resends = 3;
// Keep-alives come every 10 s.
const silenceLimit = 30_000;

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * @param {string} input
 * @param {File[]} files
 * @param {AbortSignal} signal ends an upload
 * @returns {Promise<string>} the run's ID
 */
export async function startRun(input, files, signal) {
  const { conversationID } = session;
  const request = JSON.stringify({ input, ...(conversationID ? { conversation_id: conversationID } : { new_conversation: true }) });
  const upload = new FormData();
  // As a Blob, so that the browser leaves its line ends alone.
  upload.append("request", new Blob([request]));
  for (const file of files) upload.append("file", file);

  /** @type {Record<string, string>} */
  const headers = { "Idempotency-Key": randomID(), ...(conversationID && { "X-Relay-Conversation-Id": conversationID }) };
  const firstSent = Date.now();
  for (let attempt = 0; ; attempt++) {
    try {
      const response = await call("v1/runs", { method: "POST", headers, body: files.length ? upload : request, signal: files.length ? signal : null });
      const runID = /"run_id":"([\w.-]+)"/.exec(await response.text())?.[1];
      if (!runID) throw notARelay(response);
      return runID;
    } catch (thrown) {
      if (thrown instanceof Refusal) throw thrown;
      if (signal.aborted) throw new Refusal({ code: "CANCELLED", message: "the upload was cancelled" });
      if (attempt === resends) throw thrown;
    }
    await pause(300 * attempt);
    headers["X-Relay-Resend-Age"] = String(Math.max(0, Date.now() - firstSent) / 1000);
  }
}

/**
 * Reports each event once, and returns the finished run. It reconnects for as
 * long as it takes, or until giveUp is aborted.
 * @param {string} runID
 * @param {(event: RunEvent) => void} onEvent
 * @param {(connected: boolean) => void} onConnection
 * @param {AbortSignal} giveUp
 * @returns {Promise<Run>}
 */
export async function followRun(runID, onEvent, onConnection, giveUp) {
  for (let last = 0, delay = 100; ; delay = Math.min(2 * delay, 3000)) {
    const watchdog = new AbortController();
    let timer = setTimeout(() => watchdog.abort(), silenceLimit);
    try {
      const response = await call(`v1/runs/${runID}/events`, { headers: { "Last-Event-ID": String(last) }, signal: watchdog.signal });
      onConnection(true);
      for await (const line of lines(response)) {
        clearTimeout(timer);
        timer = setTimeout(() => watchdog.abort(), silenceLimit);
        if (!line.startsWith("data:")) continue;
        /** @type {RunEvent} */
        const event = JSON.parse(line.slice("data:".length));
        if (event.type === "done") return event;
        [last, delay] = [event.id, 100];
        onEvent(event);
      }
    } catch (thrown) {
      const passing = !(thrown instanceof Refusal) || ["HTTP_ERROR", "BUSY", "RATE_LIMITED"].includes(thrown.failure.code);
      if (!passing || giveUp.aborted) throw thrown;
    } finally {
      clearTimeout(timer);
    }
    onConnection(false);
    await pause(delay);
  }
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

/** @param {string} runID */
export function cancelRun(runID) {
  return call(`v1/runs/${runID}/cancel?wait=0`, { method: "POST" });
}

/**
 * @param {string} runID
 * @param {string} name
 */
export async function fetchFile(runID, name) {
  return (await call(`v1/runs/${runID}/files/${encodeURIComponent(name)}`)).blob();
}
