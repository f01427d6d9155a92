// The form that sends each turn of a conversation.

import { invoke } from "./api.js";
import { find, setText } from "./dom.js";
import { recallKey, rememberKey } from "./key.js";
import { beginTurn, clearTurns } from "./transcript.js";

const form = find(document, "#composer", HTMLFormElement);
const keyField = find(form, "#key", HTMLInputElement);
const promptField = find(form, "#prompt", HTMLTextAreaElement);
const sendButton = find(form, "#send", HTMLButtonElement);
const restartButton = find(form, "#restart", HTMLButtonElement);

/** @type {string | undefined} */
let conversationID;
let busy = false;

export function startComposer() {
  keyField.value = recallKey();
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
}

async function send() {
  const key = keyField.value.trim();
  busy = true;
  render();
  const endTurn = beginTurn(promptField.value);
  const outcome = await invoke(key, promptField.value, conversationID);
  busy = false;

  // The text is only cleared once it has an answer, so a failure loses nothing.
  if ("reply" in outcome) {
    conversationID = outcome.reply.conversation_id;
    promptField.value = "";
    rememberKey(key);
  }
  const refused = "failure" in outcome && outcome.failure.code === "UNAUTHORIZED";
  keyField.setAttribute("aria-invalid", String(refused));
  render();
  endTurn(outcome);

  if (refused) {
    keyField.focus();
    keyField.select();
  } else if (form.contains(document.activeElement) && !matchMedia("(pointer: coarse)").matches) {
    // Not on a phone, where it would raise the keyboard over the answer.
    promptField.focus({ preventScroll: true });
  }
}

function restart() {
  conversationID = undefined;
  clearTurns();
  promptField.focus();
  render();
}

function render() {
  // Not "disabled", which would drop the keyboard's focus.
  promptField.readOnly = busy;
  for (const button of [sendButton, restartButton]) button.setAttribute("aria-disabled", String(busy));
  restartButton.hidden = !conversationID;
  setText(form, "#prompt-label", conversationID ? "Follow-up" : "Request");
}
