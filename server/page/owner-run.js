// One run, whole. It is approved, denied or cancelled only from here.

import { terminalText } from "./ansi.js";
import { failureOf } from "./api.js";
import { snippet } from "./copy.js";
import { openDialog } from "./dialog.js";
import { patchView } from "./diff.js";
import { button, disable, drawnFrom, el, fill, setText } from "./dom.js";
import { downloadButton, filesView } from "./files.js";
import { between, facts, sentence, spent } from "./format.js";
import { keepDrawing, manage, ownerRoutes, redraw } from "./manage.js";
import { isUnderWay } from "./runs.js";
import { visible } from "./visible.js";

/**
 * @typedef {import("./runs.js").Run & {
 *   caller: string, address: string, capability: string, input?: string, params?: object, output_schema?: object, patch?: string, changes_base?: string,
 *   attached?: import("./files.js").ListedFile[], attached_text?: Record<string, string>, follows_up?: boolean, stderr?: string,
 * }} OwnedRun
 */

/** @type {Record<string, string>} */
export const statusNames = { pending_approval: "Needs approval", queued: "Queued", running: "Running", succeeded: "Answered", failed: "Failed", cancelled: "Cancelled" };

/** @param {OwnedRun} run */
export function statusName({ status, error }) {
  return error?.code === "DENIED" ? "Denied" : statusNames[status] ?? status;
}

/** @param {OwnedRun} listed */
export function openRun({ run_id: id, caller, capability }) {
  const route = "runs/" + id;
  const [about, request, outcome] = [el("dl", "about"), el("div", "stack request-part"), el("div", "stack outcome")];
  const problem = el("p", { class: "error", role: "alert" });
  const state = el("span", { class: "pill", role: "status" });
  const drawAbout = drawnFrom(about, (/** @type {string[][]} */ pairs) => pairs.flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : [])));
  /** @type {OwnedRun | undefined} */
  let shown;
  let isDeciding = false;

  const [approve, deny, cancel] = [["approve", "Approve", "primary"], ["deny", "Deny", ""], ["cancel", "Cancel the run", "quiet"]].map(([action, label, look]) => button(label, `${look} ${action}`, async () => {
    if (isDeciding) return;
    isDeciding = true;
    await manage("POST", `${route}/${action}`).catch((thrown) => setText(problem, sentence(failureOf(thrown).message)));
    isDeciding = false;
    await redraw();
  }));
  cancel.hidden = true;
  const decide = el("div", { class: "buttons decide", hidden: true }, approve, deny, state, cancel);

  /** @param {OwnedRun} run */
  async function draw(run) {
    const isFirst = !shown;
    shown = run;
    if (isFirst) {
      // Drawn once, and before the buttons, so what is approved is what was there to read.
      fill(request, await requestView(run));
      approve.hidden = deny.hidden = run.status !== "pending_approval";
      decide.hidden = false;
    }
    run = shown;
    for (const one of [approve, deny]) disable(one, run.status !== "pending_approval");
    const isCancellable = isUnderWay(run.status) && run.status !== "pending_approval";
    cancel.hidden &&= !isCancellable;
    disable(cancel, !isCancellable);
    setText(state, statusName(run));
    state.dataset.status = run.status;
    drawAbout(factsOf(run));
    if (!isUnderWay(run.status)) fill(outcome, await outcomeView(run));
  }

  async function refresh() {
    if (shown && !isUnderWay(shown.status)) return;
    try {
      await draw(await manage("GET", route));
    } catch (thrown) {
      if (failureOf(thrown).code !== "RUN_NOT_FOUND") throw thrown;
      setText(problem, "The relay no longer keeps this run.");
      decide.hidden = true;
      stop();
    }
  }

  const stop = keepDrawing(refresh);
  openDialog(`Request from ${caller} to ${capability}`, el("div", "stack", request, decide, problem, outcome, about)).addEventListener("close", stop);
  refresh().catch(() => {}); // the next drawing says what is wrong
}

/** @param {OwnedRun} run */
function factsOf({ run_id: id, capability, caller, address, created_at: asked, started_at: started, finished_at: finished, usage, error, commit, ref, conversation_id: conversation }) {
  const time = (/** @type {string | undefined} */ at) => (at ? new Date(at).toLocaleString() : "");
  return [
    ["Capability", capability], ["Caller", `${caller}, at ${address}`], ["Asked", time(asked)],
    ["Waited", (started ?? finished) ? between(asked, started ?? finished) : ""], ["Ran", started && finished ? between(started, finished) : ""], ["Finished", time(finished)],
    ["Usage", spent(usage ?? error?.usage) || (finished && started ? "Not reported" : "")], ["Commit", facts(ref, commit)], ["Conversation", conversation ?? ""], ["Run", id],
  ];
}

/**
 * @param {string} title
 * @param {string} text
 */
function exactly(title, text) {
  return snippet(title, text, el("pre", {}, visible(text)));
}

/** @param {OwnedRun} run */
async function requestView(run) {
  const { run_id: id, input, preview, params, output_schema: schema, attached = [], attached_text: texts = {}, patch, changes_base: base } = run;
  const folder = `${ownerRoutes}runs/${id}/attached/`;
  const describe = (/** @type {import("./files.js").ListedFile} */ file) => el("div", "stack",
    downloadButton(folder, file, visible(file.name)),
    Object.hasOwn(texts, file.name) ? exactly("Its text", texts[file.name]) : el("p", "note", "It is not short text. Unless it shows above, download it to see what it holds."));
  return [
    run.follows_up && el("p", "note", "This continues a conversation, whose earlier turns the command also gets."),
    input ? exactly("Request", input) : !params && el("p", "note", preview ? `The request is no longer kept. It began: ${preview}` : "The request has no text."),
    params && exactly("Parameters", Object.entries(params).map(([name, value]) => `${name} = ${JSON.stringify(value)}`).join("\n")),
    schema && exactly("Schema of the answer", JSON.stringify(schema, null, 2)),
    attached.length > 0 && el("h3", {}, "Attached files"),
    attached.length > 0 && (isUnderWay(run.status) ? await filesView(folder, attached, describe) : el("p", "note", visible(attached.map((file) => file.name).join(", ")), ". They went when the run ended.")),
    base && el("h3", {}, `The caller's changes, from commit ${base.slice(0, 10)}`),
    patch && el("div", "patch", patchView(patch, Infinity, visible)),
  ];
}

/** @param {OwnedRun} run */
async function outcomeView({ run_id: id, error, result, stderr, files = [] }) {
  const output = (/** @type {string} */ title, /** @type {string} */ text) => snippet(title, text, el("pre", {}, terminalText(text)));
  return [
    error && el("div", "failure", el("p", "message", sentence(error.message)), el("p", "facts", error.code)),
    error?.output && output("End of its output", error.output),
    !error && (result ? output("Answer", result) : el("p", "note", "It printed nothing.")),
    files.length > 0 && await filesView(`${ownerRoutes}runs/${id}/files/`, files),
    stderr && output("End of its stderr", stderr),
  ];
}
