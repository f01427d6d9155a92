// What the relay does not have yet, or could still lose: unsent drafts, and requests with no outcome.

import { cancelRun } from "./runs.js";
import { base } from "./session.js";
import { announce, onAnnounced, recall, recallFiles, store, storedNames, storeFiles } from "./storage.js";

/**
 * @typedef {object} Draft
 * @property {string} [text]
 * @property {import("./params.js").Entries} [entries]
 * @property {string[]} [fileNames]
 * @property {import("./sending.js").Sending} [sending]
 * @property {import("./api.js").Failure} [refusal] that came while the reader was at another address
 * @property {string} [fork] the conversation that this one starts from, until it has a turn of its own
 *
 * @typedef {import("./runs.js").Run & {input: string, params?: object, sender: string, cancelled?: boolean}} Awaited
 */

const keptFor = 30 * 86_400_000;
const drafts = `draft ${base} `;
const awaited = `awaited ${base} `;

/**
 * @param {string} place the fragment of the address at which it was written
 * @returns {Draft}
 */
export function loadDraft(place) {
  return recall("localStorage", drafts + place) ?? {};
}

/**
 * @param {string} place
 * @param {Draft} changes
 */
export function saveDraft(place, changes) {
  const draft = { ...loadDraft(place), ...changes, savedAt: Date.now() };
  store("localStorage", drafts + place, draft.text || draft.entries || draft.fileNames?.length || draft.sending || draft.refusal || draft.fork ? draft : undefined);
}

/** @returns {string[]} the places of the drafts whose refusal has not been seen */
export function refusedPlaces() {
  return storedNames(drafts).map((name) => name.slice(drafts.length)).filter((place) => loadDraft(place).refusal);
}

/** @param {string} place */
export function loadDraftFiles(place) {
  return recallFiles(drafts + place);
}

/**
 * @param {string} place
 * @param {File[]} files
 */
export function saveDraftFiles(place, files) {
  saveDraft(place, { fileNames: files.map((file) => file.name) });
  return storeFiles(drafts + place, files);
}

/**
 * Removes a draft whose run has started, and tells the other tabs, which may be showing it.
 * @param {string} place
 * @param {string} text
 */
export function clearSentDraft(place, text) {
  // Another tab may have written a new draft here meanwhile.
  saveDraft(place, { sending: undefined, ...(loadDraft(place).text === text && { text: "" }) });
  saveDraftFiles(place, []);
  announce("sent " + base, { place, text });
}

/** @param {(sent: {place: string, text: string}) => void} handle */
export function onSentByAnotherTab(handle) {
  onAnnounced("sent " + base, handle);
}

/** @returns {Awaited[]} the runs that this browser started, and whose outcome it has not shown */
export function awaitedRuns() {
  return storedNames(awaited).map((name) => recall("localStorage", name)).filter(Boolean);
}

/** @param {Awaited} run */
export function awaitRun(run) {
  store("localStorage", awaited + run.run_id, { ...run, savedAt: Date.now() });
}

/** @param {string} runID */
export function stopAwaiting(runID) {
  store("localStorage", awaited + runID, undefined);
}

/**
 * The wish is stored first, so that it still reaches the relay after a reload.
 * @param {string} runID
 */
export function requestCancel(runID) {
  const run = recall("localStorage", awaited + runID);
  if (run) awaitRun({ ...run, cancelled: true });
  cancelRun(runID);
}

for (const name of [...storedNames(drafts), ...storedNames(awaited)]) {
  if (recall("localStorage", name)?.savedAt > Date.now() - keptFor) continue;
  store("localStorage", name, undefined);
  storeFiles(name, []);
}
for (const run of awaitedRuns()) if (run.cancelled) cancelRun(run.run_id);
