// The turns of a conversation, and a turn while it runs.

import { find, instantiate, setText } from "./dom.js";
import { duration } from "./format.js";
import { answerView, decodeBase64, failureView } from "./outcome.js";

const turns = find(document, "#turns", HTMLElement);

// Only the end is drawn while it grows; the answer has all of it.
const maxLiveOutput = 50_000;

/**
 * Adds a turn that is waiting for its outcome.
 * @param {string} request
 * @param {() => void} cancel
 */
export function beginTurn(request, cancel) {
  // A failed turn is no part of the conversation, so the next try replaces it.
  turns.querySelector(".failure")?.closest(".turn")?.remove();

  const turn = instantiate("#turn-template");
  setText(turn, ".request", request);
  turns.append(turn);
  turn.scrollIntoView({ block: "nearest" });
  const live = find(turn, ".live", HTMLElement);
  let state = "Sending";
  let output = "";

  const started = performance.now();
  const clock = setInterval(() => setText(turn, ".elapsed", duration(Math.round((performance.now() - started) / 1000))), 1000);
  const setState = (/** @type {string} */ text) => setText(turn, ".state", (state = text));
  find(turn, ".cancel", HTMLButtonElement).addEventListener("click", () => {
    setState("Cancelling");
    cancel();
  });
  const finish = (/** @type {HTMLElement} */ view) => {
    clearInterval(clock);
    find(turn, ".pending", HTMLElement).replaceWith(view);
    // A long answer is read from its top; a short one leaves the composer in view.
    turn.scrollIntoView({ block: "start" });
  };

  return {
    /** @param {import("./runs.js").RunEvent} event */
    showEvent(event) {
      if (event.type === "status") setState(describe(event));
      if (event.type === "progress") setText(turn, ".progress", event.text ?? "");
      if (event.type !== "output" && event.type !== "draft") return;
      const following = live.scrollHeight - live.scrollTop - live.clientHeight < 40;
      output = (output + (event.text ?? new TextDecoder().decode(decodeBase64(event.base64 ?? "")))).slice(-maxLiveOutput);
      live.textContent = output;
      if (following) live.scrollTop = live.scrollHeight;
    },
    /** @param {boolean} connected */
    showConnection: (connected) => setText(turn, ".state", connected ? state : "Reconnecting; the run goes on"),
    /** @param {import("./runs.js").Run} run */
    end: (run) => finish(run.error ? failureView(run.error) : answerView(run)),
    /** @param {import("./api.js").Failure} failure */
    fail: (failure) => finish(failureView(failure)),
  };
}

/** @param {import("./runs.js").Run} run */
function describe({ status, position }) {
  if (status === "pending_approval") return "Waiting for the publisher's approval";
  return status === "queued" ? `Queued, position ${position}` : "Working";
}

export function clearTurns() {
  for (const link of turns.querySelectorAll("a")) URL.revokeObjectURL(link.href);
  turns.replaceChildren();
}
