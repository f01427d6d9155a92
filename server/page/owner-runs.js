// The owner's lists of runs: those of the moment, and all that are kept.

import { button, byID, disable, el, find, setText } from "./dom.js";
import { between, facts, moment } from "./format.js";
import { keyedList } from "./list.js";
import { manage, offer, redraw } from "./manage.js";
import { openRun, statusName, statusNames } from "./owner-run.js";
import { isUnderWay } from "./runs.js";

/** @typedef {import("./owner-run.js").OwnedRun} OwnedRun */

const pageSize = 25;
const justFinished = 8;
const [waiting, running, finished, all] = ["waiting", "running", "finished", "all-runs"].map((id) => keyedList(byID(id), (/** @type {OwnedRun} */ run) => run.run_id, runRow));
const filter = (/** @type {string} */ name) => find(document, "#filter-" + name, HTMLSelectElement);

/** Where each page up to the present one starts. */
let cursors = [""];
let next = "";

/** @param {OwnedRun} first */
function runRow(first) {
  const [state, about] = [el("span", "pill"), el("span", "about")];
  const open = button([el("span", "main", el("span", { class: "title", dir: "auto" }, first.preview || "No text"), about), state], "row", () => openRun(first));
  return {
    element: el("li", { "data-id": first.run_id }, open),
    /** @param {OwnedRun} run */
    update(run) {
      const { caller, capability, created_at: asked, started_at: started, finished_at: ended } = run;
      const time = !ended ? `${started ? "for" : "waiting"} ${between(started ?? asked)}` : facts(moment(asked), started && between(started, ended));
      setText(about, facts(caller, capability, time));
      setText(state, statusName(run));
      state.dataset.status = run.status;
    },
  };
}

/**
 * @param {import("./owner.js").Status} status
 * @param {boolean} asked
 */
export async function drawNow({ runs }, asked) {
  // Oldest first, so that a new one joins at the end.
  const underWay = runs.filter((run) => isUnderWay(run.status)).sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
  waiting(underWay.filter((run) => run.status === "pending_approval"), asked);
  running(underWay.filter((run) => run.status !== "pending_approval"), asked);
  finished(runs.filter((run) => !isUnderWay(run.status)).slice(0, justFinished), asked);
}

/**
 * @param {import("./owner.js").Status} status
 * @param {boolean} asked
 */
export async function drawRuns(status, asked) {
  offer(filter("capability"), status.capabilities.map(({ name }) => name));
  const query = () => String(new URLSearchParams({
    q: find(document, "#filter-q", HTMLInputElement).value, status: filter("status").value, caller: filter("caller").value, capability: filter("capability").value,
    cursor: cursors[cursors.length - 1], limit: String(pageSize),
  }));
  const sent = query();
  /** @type {{runs: OwnedRun[], next_cursor?: string}} */
  const page = await manage("GET", "runs?" + sent);
  if (sent !== query()) return;
  offer(filter("caller"), [...status.usage.map(({ caller }) => caller).filter((name) => !name.startsWith("shared key")), ...page.runs.map(({ caller }) => caller)]);
  all(page.runs, asked);
  next = page.next_cursor ?? "";
  disable(byID("older"), !next);
  disable(byID("newer"), cursors.length === 1);
  setText(byID("page-number"), "Page " + cursors.length);
}

/** @param {string[]} now */
function turnTo(now) {
  [cursors, next] = [now, ""];
  redraw(true);
}

for (const [value, name] of Object.entries(statusNames)) filter("status").add(new Option(name, value));
byID("filters").addEventListener("input", () => turnTo([""]));
byID("older").addEventListener("click", () => next && turnTo([...cursors, next]));
byID("newer").addEventListener("click", () => cursors.length > 1 && turnTo(cursors.slice(0, -1)));
