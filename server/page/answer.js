// Draws an answer, with its files and its patch.

import { relay } from "./about.js";
import { terminalText } from "./ansi.js";
import { applyCommand } from "./commands.js";
import { copyButton, snippet } from "./copy.js";
import { diffView, isDiff, patchView } from "./diff.js";
import { button, el } from "./dom.js";
import { download, downloadButton, fetchFile, filesView, imageOf } from "./files.js";
import { between, count, facts, spent } from "./format.js";
import { markdownView } from "./markdown.js";
import { decodeBase64 } from "./runs.js";

const patchName = "changes.patch";
const maxShownPatchBytes = 4 * 1024 ** 2;
const openPatchLines = 400;

/** @param {Partial<import("./runs.js").Run>} run only its result, once the relay keeps no more of it */
export async function answerView(run) {
  const { run_id: id = "", result = "", files = [], started_at: started } = run;
  const folder = `v1/runs/${id}/files/`;
  const patch = run.changes && files.find((file) => file.name === patchName);
  const others = files.filter((file) => file !== patch);
  const bytes = run.result_base64 ? new Blob([decodeBase64(run.result_base64)]) : undefined;
  const image = bytes && await imageOf(bytes, "The answer");
  const text = await textView(image ? "" : result);
  const note = (/** @type {string} */ kind, /** @type {import("./dom.js").Child[]} */ ...words) => el("p", "note " + kind, words);
  return el("div", "reply",
    el("h2", "unseen", "Answer"),
    text.element,
    image,
    !result && !files.length && note("empty", "It finished, and printed nothing."),
    bytes && note("binary", !image && "Some of this output is not text. ", button("Download", "quiet", () => download(bytes, image ? "output" : "output.bin"))),
    run.thread_restarted && note("restarted", "The agent's own session could not be used, so it went on from a transcript."),
    run.answer_truncated && note("cut-short", "The model cut this answer short. Ask it to go on."),
    run.history_truncated && note("truncated", "This conversation is long, so not all of its earlier text was passed on."),
    others.length > 0 && await filesView(folder, others),
    patch && await changesView(id, folder, patch, run.changes?.files ?? 0),
    el("div", "foot", !image && text.buttons, el("span", "facts", facts(started && between(started, run.finished_at), spent(run.usage)))));
}

/**
 * An agent writes Markdown, and a plain command exact text. The reader can switch.
 * @param {string} result
 */
async function textView(result) {
  const exact = isDiff(result) ? diffView(result) : el("pre", {}, terminalText(result));
  exact.classList.add("answer");
  const element = el("div", {}, exact);
  if (!result) return { element, buttons: [] };
  /** @type {HTMLElement | undefined} */
  let formatted;
  const show = async (/** @type {boolean} */ asMarkdown) => {
    if (asMarkdown && !formatted && (formatted = await markdownView(result))) element.append(formatted);
    exact.hidden = asMarkdown && !!formatted;
    if (formatted) formatted.hidden = !asMarkdown;
    toggle.textContent = exact.hidden ? "Show exact text" : asMarkdown ? "Could not format it; try again" : "Show as Markdown";
  };
  const toggle = button("", "quiet switch", () => show(!exact.hidden));
  await show(!!relay.card?.agent && !isDiff(result));
  return { element, buttons: [copyButton(result, "the answer"), toggle] };
}

/**
 * @param {string} runID
 * @param {string} folder
 * @param {import("./files.js").ListedFile} file
 * @param {number} changed
 */
async function changesView(runID, folder, file, changed) {
  const patch = file.size <= maxShownPatchBytes && await fetchFile(folder, file.name).then((content) => content.text(), () => undefined);
  return el("div", "patch",
    el("div", "top", el("h3", {}, count(changed, "file") + " changed so far"), downloadButton(folder, file, ["Download the patch"])),
    patch ? patchView(patch, openPatchLines) : el("p", "note", "It cannot be shown here. Download it to read it."),
    snippet("Apply it in your checkout, with your key in RELAY_ACCESS_KEY", applyCommand(runID, !!relay.identity?.name)));
}
