// Draws the turns of a conversation. Whatever a command wrote is set as text.

import { copyOnClick } from "./copy.js";
import { find, instantiate, setText } from "./dom.js";
import { duration, sentence } from "./format.js";

/** @typedef {import("./api.js").Reply} Reply */
/** @typedef {import("./api.js").Failure} Failure */
/** @typedef {import("./api.js").Outcome} Outcome */

const turns = find(document, "#turns", HTMLElement);

/**
 * The relay's own hints for these errors name headers and JSON fields.
 * @type {Record<string, string | undefined>}
 */
const pageHints = {
  UNAUTHORIZED: "check the access key with whoever runs this relay",
  CONVERSATION_NOT_FOUND: "choose “New conversation”, then send your request again",
  EXECUTION_FAILED: "whoever runs this relay can find more in its log, under the run ID below",
  RATE_LIMITED: "wait a little, then send your request again",
};

/**
 * Adds a turn that is waiting for its outcome.
 * @param {string} request
 * @returns {(outcome: Outcome) => void} ends the turn
 */
export function beginTurn(request) {
  // A failed turn is no part of the conversation, so the next try replaces it.
  turns.querySelector(".failure")?.closest(".turn")?.remove();

  const turn = instantiate("#turn-template");
  setText(turn, ".request", request);
  turns.append(turn);
  turn.scrollIntoView({ block: "nearest" });

  const started = performance.now();
  const clock = setInterval(() => {
    setText(turn, ".elapsed", duration(Math.round((performance.now() - started) / 1000)));
  }, 1000);

  return (outcome) => {
    clearInterval(clock);
    const view = "reply" in outcome ? answerView(outcome.reply) : failureView(outcome.failure);
    find(turn, ".working", HTMLElement).replaceWith(view);
    // A long answer is read from its top; a short one leaves the composer in view.
    turn.scrollIntoView({ block: "start" });
  };
}

export function clearTurns() {
  for (const link of turns.querySelectorAll("a")) URL.revokeObjectURL(link.href);
  turns.replaceChildren();
}

/** @param {Reply} reply */
function answerView(reply) {
  const view = instantiate("#answer-template");
  setText(view, ".answer", reply.result);
  copyOnClick(find(view, "button", HTMLButtonElement), find(view, ".answer", HTMLElement));
  if (reply.result_base64) {
    const bytes = Uint8Array.from(atob(reply.result_base64), (char) => char.charCodeAt(0));
    const blob = new Blob([bytes], { type: "application/octet-stream" });
    find(view, ".binary a", HTMLAnchorElement).href = URL.createObjectURL(blob);
  }
  prune(view, {
    "button": reply.result,
    ".empty": !reply.result,
    ".binary": reply.result_base64,
    ".truncated": reply.history_truncated,
  });
  return view;
}

/** @param {Failure} failure */
function failureView(failure) {
  const view = instantiate("#failure-template");
  const { code, message, output = "", stderr = "", run_id: runID } = failure;
  const hint = pageHints[code] ?? failure.hint ?? "";
  setText(view, ".message", sentence(message));
  setText(view, ".hint", sentence(hint));
  setText(view, ".output pre", output);
  setText(view, ".stderr pre", stderr);
  setText(view, ".facts", [code, runID].filter(Boolean).join(" · "));
  prune(view, { ".hint": hint, ".output": output, ".stderr": stderr });
  return view;
}

/**
 * Removes each part of a view whose value is falsy.
 * @param {HTMLElement} view
 * @param {Record<string, unknown>} parts by selector
 */
function prune(view, parts) {
  for (const [selector, wanted] of Object.entries(parts)) {
    if (!wanted) find(view, selector, HTMLElement).remove();
  }
}
