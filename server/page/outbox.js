// Takes a draft to the relay, and says how far it has got.

import { relay } from "./about.js";
import { failureOf } from "./api.js";
import { composer, form } from "./composer.js";
import { button, byID, el, fill } from "./dom.js";
import { awaitRun, clearSentDraft, loadDraft, loadDraftFiles, refusedPlaces, requestCancel, saveDraft } from "./drafts.js";
import { failureView } from "./failure.js";
import { sentence } from "./format.js";
import { outageTimeout, startRun, Undecided } from "./sending.js";
import { randomID } from "./session.js";

/**
 * @typedef {import("./sending.js").Sending} Sending
 * @typedef {object} Listener
 * @property {(run: import("./drafts.js").Awaited, sent: {place: string, files: File[], fork?: string}) => void} onStarted
 * @property {(failure: import("./api.js").Failure) => void} onRefused
 */

/** @param {Listener} listener */
export function createOutbox({ onStarted, onRefused }) {
  /** @type {Map<string, HTMLElement>} the notice of each place whose draft is locked */
  const notices = new Map();
  const sender = () => relay.identity?.name ?? "";

  /**
   * @param {string} place
   * @param {HTMLElement} [notice]
   */
  function lock(place, notice) {
    notice ? notices.set(place, notice) : notices.delete(place);
    if (place === composer.place) composer.setState(!!notice, notice);
  }

  /**
   * @param {string} place
   * @param {Sending} sending
   * @param {File[]} files
   */
  async function deliver(place, sending, files) {
    const cancel = new AbortController();
    const state = el("span", "state", "Sending");
    const save = () => saveDraft(place, { sending });
    const showOutage = () => (state.textContent = sending.cancelled ? "Cancelling as soon as there is contact" : "The connection dropped. Trying again; it will not run twice");
    lock(place, el("div", "working sending", state, button("Cancel", "quiet cancel", () => {
      sending.cancelled = true;
      if (sending.firstSent) save();
      cancel.abort();
      showOutage();
    })));
    try {
      const run = await startRun(sending, files, { onFirstSent: save, onOutage: showOutage, cancel: cancel.signal });
      const { input, params, fork_conversation_id: fork } = JSON.parse(sending.body);
      const started = { ...run, input, params, sender: sending.sender, cancelled: sending.cancelled };
      awaitRun(started);
      if (sending.cancelled) requestCancel(run.run_id);
      clearSentDraft(place, input);
      lock(place);
      onStarted(started, { place, files, fork });
    } catch (thrown) {
      const failure = failureOf(thrown);
      if (thrown instanceof Undecided) return askWhatToDo(place, sending, sentence(failure.message));
      saveDraft(place, { sending: undefined });
      lock(place);
      if (place === composer.place) return showRefusal(failure);
      saveDraft(place, { refusal: failure });
      drawElsewhere();
    }
  }

  /** @param {import("./api.js").Failure} failure */
  function showRefusal(failure) {
    if (!composer.params?.showError(failure)) composer.setState(false, failureView(failure));
    onRefused(failure);
  }

  /** Leads back to the requests that failed after the reader had left them. */
  function drawElsewhere() {
    const link = (/** @type {string} */ place) => el("a", { href: "#" + place, dir: "auto" }, loadDraft(place).text?.trim().slice(0, 60) || "Open it");
    fill(byID("elsewhere"), refusedPlaces().map((place) => el("p", {}, "A request that you sent got no answer: ", link(place))));
  }

  /**
   * @param {string} place
   * @param {Sending} sending
   */
  async function resend(place, sending) {
    lock(place, el("div"));
    const files = await loadDraftFiles(place);
    // Without its files it would be another request, which must not start.
    if (files.length < sending.fileCount) askWhatToDo(place, sending, "This browser no longer has its files.", false);
    else deliver(place, sending, files);
  }

  /**
   * @param {string} place
   * @param {Sending} sending
   * @param {string} why
   * @param {boolean} [canResend]
   */
  function askWhatToDo(place, sending, why, canResend = sending.sender === sender()) {
    const again = button(sending.cancelled ? "Try to cancel it again" : "Try again", "quiet again", () => sending.sender === sender() && resend(place, sending));
    const edit = button("Edit it instead", "quiet", () => [saveDraft(place, { sending: undefined }), lock(place)]);
    lock(place, el("div", "failure undecided",
      el("p", "message", "This request may or may not have arrived."),
      el("p", "hint", why, canResend && " Trying again cannot run it twice.", " If you edit it and send that, both may run."),
      el("div", "foot", canResend && again, edit)));
  }

  return {
    // Until the key is known, a stored request cannot be resent, and sending its text afresh could run it twice.
    isLocked: () => notices.has(composer.place) || (!relay.identity && !!loadDraft(composer.place).sending),

    /** @param {object} conversation the fields of the request that say where it goes */
    async send(conversation) {
      const { place, text, params } = composer;
      const files = await composer.files();
      if (params ? !params.check() : !text.trim() && !files.length) return;
      const values = params ? `,"params":{${Object.entries(params.values()).map(([name, value]) => `"${name}":${value}`)}}` : "";
      const body = JSON.stringify({ input: text, ...conversation }).slice(0, -1) + values + "}";
      if (loadDraft(place).sending?.body === body) {
        // Another tab is sending this very request.
        form.removeAttribute("aria-busy");
        return this.resume();
      }
      saveDraft(place, { text });
      deliver(place, { key: randomID(), body, sender: sender(), fileCount: files.length }, files).finally(() => form.removeAttribute("aria-busy"));
    },

    /** Shows how things stand at the composer's place, and goes on with what a reload cut short. */
    resume() {
      const { place } = composer;
      const { sending, refusal } = loadDraft(place);
      if (refusal) saveDraft(place, { refusal: undefined });
      drawElsewhere();
      if (notices.has(place) || !sending) {
        lock(place, notices.get(place));
        if (refusal && !notices.has(place)) showRefusal(refusal);
        return;
      }
      if (!relay.identity) composer.setState(true, el("div", "working", el("span", "state", "This request may have arrived. The page finds out once it is signed in to the relay")));
      else if (sending.sender !== sender()) askWhatToDo(place, sending, "It was sent with another key.");
      else if (sending.cancelled || Date.now() - (sending.firstSent ?? 0) < outageTimeout) resend(place, sending);
      else askWhatToDo(place, sending, "The page was closed before the relay answered.");
    },
  };
}
