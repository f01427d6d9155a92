// Reads the caller's conversations from the relay.

import { callJSON, failureOf } from "./api.js";
import { isUnderWay } from "./runs.js";

/**
 * @typedef {import("./runs.js").Run} Run
 * @typedef {import("./turn.js").Turn} Turn
 * @typedef {{conversation_id: string, title: string, turns: number, running?: boolean, updated_at: string, failed?: boolean}} Summary
 */

/**
 * Lists at least a number of conversations, or all that there are.
 * @param {string} words to search for
 * @param {number} wanted
 */
export async function listConversations(words, wanted) {
  /** @type {Summary[]} */
  const found = [];
  let cursor = "";
  do {
    const page = await callJSON("v1/conversations?" + new URLSearchParams({ q: words, cursor }));
    found.push(...page.conversations);
    cursor = page.next_cursor ?? "";
  } while (cursor && found.length < wanted);
  return { found, more: !!cursor };
}

/**
 * The relay keeps no conversation whose first turn failed, but for a while it keeps that run.
 * @returns {Promise<Summary[]>}
 */
export async function listFailedStarts() {
  /** @type {{runs: Run[]}} */
  const { runs } = await callJSON("v1/runs");
  return runs.filter((run) => run.error && run.conversation_id)
    .map((run) => ({ conversation_id: run.conversation_id ?? "", title: run.preview ?? "", turns: 0, updated_at: run.created_at, failed: true }));
}

/**
 * Returns a conversation's turns, with the failed ones whose runs are still kept.
 * @param {string} id
 */
export async function readConversation(id) {
  const transcript = await readTranscript(id);
  /** @type {{runs: Run[]}} */
  const { runs } = await callJSON("v1/runs?" + new URLSearchParams({ conversation_id: id }));
  const kept = new Map(runs.map((run) => [run.run_id, run]));
  /** @type {Turn[]} */
  const turns = (transcript?.turns ?? []).map((/** @type {Turn & {finished_at?: string}} */ turn, /** @type {number} */ place) => {
    const run = kept.get(turn.run_id);
    kept.delete(turn.run_id);
    const time = run?.created_at ?? turn.finished_at ?? new Date(isUnderWay(turn.status) ? Date.now() : 0).toISOString();
    return { ...turn, run_id: turn.run_id ?? "turn " + place, created_at: time, runIsKept: !!run };
  });
  turns.push(...[...kept.values()].map((run) => ({ ...run, runIsKept: true })));
  const { commit, ref } = runs.find((run) => run.commit) ?? transcript ?? {};
  return { exists: !!transcript, title: transcript?.title ?? runs[0]?.preview ?? "", truncated: !!transcript?.history_truncated, turns, commit, ref };
}

/** @param {string} id */
async function readTranscript(id) {
  const route = `v1/conversations/${encodeURIComponent(id)}?cursor=`;
  try {
    const whole = await callJSON(route);
    for (let page = whole; page.next_cursor; whole.turns.push(...page.turns)) page = await callJSON(route + page.next_cursor);
    return whole;
  } catch (thrown) {
    if (failureOf(thrown).code !== "CONVERSATION_NOT_FOUND") throw thrown;
  }
}

/**
 * Deletes a conversation with its runs, or the runs of one that never began.
 * @param {string} id
 */
export async function deleteConversation(id) {
  const { exists, turns } = await readConversation(id);
  const routes = exists ? ["v1/conversations/" + encodeURIComponent(id)] : turns.map((turn) => "v1/runs/" + turn.run_id);
  for (const route of routes) await callJSON(route, { method: "DELETE" });
}
