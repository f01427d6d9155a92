// The form in which a request is written. Each address has its own draft.

import { relay } from "./about.js";
import { attachments } from "./attachments.js";
import { byID, disable, fill, find, setText } from "./dom.js";
import { loadDraft, loadDraftFiles, onSentByAnotherTab, saveDraft, saveDraftFiles } from "./drafts.js";
import { paramsForm } from "./params.js";

export const form = find(document, "#composer", HTMLFormElement);
const prompt = find(form, "#prompt", HTMLTextAreaElement);

let place = "";
let locked = false;
let schema = "";
/** @type {ReturnType<typeof paramsForm> | undefined} */
let params;

const attached = attachments({ onChange: (files) => saveDraftFiles(place, files), isLocked: () => locked });

prompt.addEventListener("input", () => saveDraft(place, { text: prompt.value }));
byID("params").addEventListener("input", () => saveDraft(place, { entries: params?.get() }));
prompt.addEventListener("keydown", (event) => {
  // A phone's keyboard has no Shift+Enter, so there Enter is a new line.
  const sends = event.ctrlKey || event.metaKey || !(event.shiftKey || matchMedia("(pointer: coarse)").matches);
  if (event.key !== "Enter" || event.isComposing || !sends) return;
  event.preventDefault();
  form.requestSubmit();
});

// Tabs at one address share its draft. What was sent must not invite a second Send, and what was not must stay stored.
onSentByAnotherTab(async (sent) => {
  const files = await attached.get();
  if (sent.place !== place || locked) return;
  const wasSent = sent.text === prompt.value;
  if (!wasSent) saveDraft(place, { text: prompt.value });
  saveDraftFiles(place, wasSent ? [] : files);
  if (wasSent) composer.showDraft(place);
});

export const composer = {
  get place() { return place; },
  get locked() { return locked; },
  get params() { return params; },
  get text() { return prompt.value; },
  files: attached.get,

  /** @param {string} at */
  showDraft(at) {
    const draft = loadDraft((place = at));
    prompt.value = draft.text ?? "";
    params?.set(draft.entries);
    attached.show(loadDraftFiles(place));
  },

  /** Follows the card, which a reload of the relay can change. */
  fitCard() {
    byID("attach").hidden = !relay.card?.features.includes("files");
    if (schema === (schema = JSON.stringify(relay.card?.params) ?? "")) return;
    fill(byID("params"));
    params = relay.card?.params && paramsForm(byID("params"), relay.card.params);
    params?.set(loadDraft(place).entries);
  },

  /** @param {{followsUp: boolean, waits: boolean}} conversation */
  fitConversation({ followsUp, waits }) {
    prompt.placeholder = params ? "Add some text, if it needs any" : followsUp ? "Follow up" : "Ask " + document.body.dataset.name;
    setText(byID("shortcut"), waits ? "You can send once this turn has ended" : "Enter to send, Shift+Enter for a new line");
    disable(byID("send"), waits || locked);
  },

  /**
   * @param {boolean} lock while a request is on its way, it must stay as it is
   * @param {HTMLElement} [notice]
   */
  setState(lock, notice) {
    prompt.readOnly = byID("params").inert = locked = lock;
    fill(byID("notice"), notice);
  },
};
