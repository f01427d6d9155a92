// One request and what became of it.

import { answerView } from "./answer.js";
import { callJSON, failureOf } from "./api.js";
import { button, el, fill } from "./dom.js";
import { requestCancel, stopAwaiting } from "./drafts.js";
import { failureView } from "./failure.js";
import { activityLog, liveView } from "./live.js";
import { followRun, isUnderWay } from "./runs.js";
import { focusComposer } from "./signin.js";

/**
 * @typedef {{input?: string, params?: object, attached?: {name: string}[]}} Request
 *
 * The relay's transcript has the text of a turn for longer than it keeps the run.
 * @typedef {Request & {run_id: string, status: string, created_at: string, result?: string, preview?: string, runIsKept: boolean, cancelled?: boolean}} Turn
 *
 * @typedef {object} Watcher
 * @property {AbortSignal} left
 * @property {(request: Request) => void} onEdit
 * @property {(turn: Turn, element: HTMLElement, succeeded: boolean) => void} onEnd is for one that was under way
 */

/**
 * @param {Turn} turn
 * @param {Watcher} watcher
 */
export function turnView(turn, { left, onEdit, onEnd }) {
  const request = el("div", "asked");
  const reply = el("div", {}, el("pre", "placeholder", turn.result));
  const element = el("article", "turn", el("h2", "unseen", "Request"), request, reply);
  const activity = activityLog();
  fill(request, requestView(turn));

  async function play() {
    const live = isUnderWay(turn.status) ? liveView(turn, activity.element, () => requestCancel(turn.run_id)) : undefined;
    if (live) fill(reply, live.element);
    if (turn.runIsKept) completeRequest();
    const onEvent = (/** @type {import("./runs.js").RunEvent} */ event) => [activity.add(event), live?.onEvent(event)];
    /** @type {Partial<import("./runs.js").Run>} */
    let run = { result: turn.result };
    try {
      if (live || turn.runIsKept) run = await followRun(turn.run_id, { onEvent, onContact: live?.onContact }, left);
    } catch (thrown) {
      if (turn.status !== "succeeded") run = { error: { ...failureOf(thrown), run_id: turn.run_id } };
    }
    live?.stop();
    if (left.aborted) return;
    const outcome = run.error ? failureView(run.error, button("Edit and send again", "quiet edit", () => onEdit(turn))) : await answerView(run);
    if (left.aborted) return;
    if (reply.contains(document.activeElement)) focusComposer();
    fill(reply, outcome, activity.folded());
    if (live) onEnd(turn, element, !run.error);
    stopAwaiting(turn.run_id);
  }

  async function completeRequest() {
    const sent = await callJSON(`v1/runs/${turn.run_id}/request`).catch(() => undefined);
    if (sent && (sent.attached || turn.input === undefined)) fill(request, requestView(Object.assign(turn, sent, { input: turn.input ?? sent.input })));
  }

  // A long conversation fetches only the runs that are scrolled to.
  const nearby = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    nearby.disconnect();
    play();
  }, { root: document.querySelector("#scroller"), rootMargin: "100%" });
  if (isUnderWay(turn.status)) play();
  else nearby.observe(element);
  left.addEventListener("abort", () => nearby.disconnect());
  return element;
}

/** @param {Turn} turn */
function requestView({ input, preview, params = {}, attached = [] }) {
  const text = input ?? preview;
  const tags = [...Object.entries(params).map(([name, value]) => `${name}: ${[value].flat().join(", ")}`), ...attached.map((file) => file.name)];
  return [text && el("p", { class: "request", dir: "auto", tabindex: text.length > 400 || text.split("\n").length > 8 ? 0 : undefined }, text),
    tags.length > 0 && el("ul", "tags", tags.map((tag) => el("li", {}, tag)))];
}
