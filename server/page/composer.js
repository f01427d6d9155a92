// The form that sends each turn of a conversation.

import { failureOf } from "./api.js";
import { find, setText } from "./dom.js";
import { size } from "./format.js";
import { cancelRun, followRun, startRun } from "./runs.js";
import { saveSession, session } from "./session.js";
import { beginTurn, clearTurns } from "./transcript.js";

const form = find(document, "#composer", HTMLFormElement);
const keyField = find(form, "#key", HTMLInputElement);
const promptField = find(form, "#prompt", HTMLTextAreaElement);
const filesField = find(form, "#files", HTMLInputElement);
const sendButton = find(form, "#send", HTMLButtonElement);
const restartButton = find(form, "#restart", HTMLButtonElement);

// A tab's storage holds a few megabytes.
const maxSavedTurns = 50;
const maxSavedRequest = 20_000;

let busy = false;

export function startComposer() {
  keyField.value = session.key;
  if (/Mac|iPhone|iPad/.test(navigator.userAgent)) setText(form, "#modifier", "⌘");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!busy) send();
  });
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  restartButton.addEventListener("click", () => {
    if (!busy) restart();
  });
  rejoin();
}

/** @param {number} maxBytes */
export function offerFiles(maxBytes) {
  setText(form, "#files-label", `Files (up to ${size(maxBytes)})`);
  find(form, "#attach", HTMLElement).hidden = false;
}

async function rejoin() {
  for (const { request, runID } of session.turns) await play(request, async () => runID);
}

async function send() {
  const request = promptField.value;
  const files = [...(filesField.files ?? [])];
  session.key = keyField.value.trim();
  const failure = await play(request, async (signal) => {
    const runID = await startRun(request, files, signal);
    const shown = request.length > maxSavedRequest ? request.slice(0, maxSavedRequest) + "…" : request;
    session.turns = [...session.turns, { request: shown, runID }].slice(-maxSavedTurns);
    saveSession();
    return runID;
  });

  // The text is only cleared once it has an answer, so a failure loses nothing.
  if (!failure) promptField.value = filesField.value = "";
  const refused = failure?.code === "UNAUTHORIZED";
  keyField.setAttribute("aria-invalid", String(refused));
  if (refused) {
    keyField.focus();
    keyField.select();
  } else if (form.contains(document.activeElement) && !matchMedia("(pointer: coarse)").matches) {
    // Not on a phone, where it would raise the keyboard over the answer.
    promptField.focus({ preventScroll: true });
  }
}

/**
 * Shows one turn from its start to its end.
 * @param {string} request
 * @param {(signal: AbortSignal) => Promise<string>} obtainRun
 * @returns {Promise<import("./api.js").Failure | undefined>}
 */
async function play(request, obtainRun) {
  const cancel = new AbortController();
  const turn = beginTurn(request, () => cancel.abort());
  render(true);
  try {
    const runID = await obtainRun(cancel.signal);
    const stop = () => cancelRun(runID).catch(() => turn.showConnection(false));
    if (cancel.signal.aborted) stop();
    cancel.signal.addEventListener("abort", stop);
    const run = await followRun(runID, turn.showEvent, turn.showConnection, cancel.signal);
    session.conversationID = run.conversation_id ?? session.conversationID;
    saveSession();
    turn.end(run);
    return run.error;
  } catch (thrown) {
    turn.fail(failureOf(thrown));
    return failureOf(thrown);
  } finally {
    render(false);
  }
}

function restart() {
  session.conversationID = undefined;
  session.turns = [];
  saveSession();
  clearTurns();
  promptField.focus();
  render(false);
}

/** @param {boolean} working */
function render(working) {
  busy = working;
  // Not "disabled", which would drop the keyboard's focus.
  promptField.readOnly = busy;
  for (const button of [sendButton, restartButton]) button.setAttribute("aria-disabled", String(busy));
  restartButton.hidden = !session.conversationID;
  setText(form, "#prompt-label", session.conversationID ? "Follow-up" : "Request");
}
