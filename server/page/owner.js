// Starts the owner's page, which shows one section at a time.

import { field, openForm } from "./dialog.js";
import { byID, el, oneAtATime, setText } from "./dom.js";
import { facts, moment } from "./format.js";
import { keepDrawing, manage, redraw, stayCurrent } from "./manage.js";
import { drawKeys } from "./owner-keys.js";
import { drawRooms } from "./owner-rooms.js";
import { drawNow, drawRuns } from "./owner-runs.js";
import { drawUsage } from "./owner-usage.js";

/**
 * @typedef {object} Status
 * @property {string} name
 * @property {string} url
 * @property {boolean} shared_key
 * @property {boolean} [rooms]
 * @property {import("./about.js").Pause} [paused]
 * @property {{problem?: string}} [tunnel]
 * @property {{name: string}[]} capabilities
 * @property {{caller: string}[]} usage
 * @property {import("./owner-run.js").OwnedRun[]} runs
 */

const sections = Object.entries({ now: drawNow, runs: drawRuns, usage: drawUsage, keys: drawKeys, rooms: drawRooms });
let isPaused = false;

function showSection() {
  const [current, draw] = sections.find(([name]) => "#" + name === location.hash) ?? sections[0];
  for (const [name] of sections) {
    byID(name + "-view").hidden = name !== current;
    document.querySelector(`nav [href="#${name}"]`)?.setAttribute("aria-current", name === current ? "page" : "false");
  }
  return draw;
}

/** @param {Status} status */
function drawHeader({ name, url, shared_key: sharedKey, rooms, paused, tunnel, runs }) {
  const waiting = runs.filter((run) => run.status === "pending_approval").length;
  const pause = paused && facts("Paused" + (paused.until ? " until " + moment(paused.until) : ""), paused.message);
  isPaused = !!paused;
  document.title = facts(waiting && `(${waiting}) Needs you`, paused && "Paused", name);
  setText(byID("name"), name);
  setText(byID("description"), facts(pause, tunnel?.problem && `The tunnel is down: ${tunnel.problem}`, url, `the shared key is ${sharedKey ? "on" : "off"}`));
  byID("description").classList.toggle("error", isPaused || !!tunnel?.problem);
  setText(byID("pause"), paused ? "Resume" : "Pause");
  setText(byID("waiting-count"), waiting ? String(waiting) : "");
  byID("rooms-tab").hidden = !rooms;
}

function askForPause() {
  const message = el("input", { id: "pause-message", maxlength: 500, autocomplete: "off" });
  const lengths = Object.entries({ "Until I resume": 0, "For an hour": 1, "For four hours": 4, "For a day": 24 });
  const hours = el("select", {}, lengths.map(([label, value]) => new Option(label, String(value))));
  openForm("Pause the relay", [el("p", {}, "New requests are refused. What is running finishes."), field("How long", hours), field("Message for callers", message)], {
    label: "Pause",
    async action() {
      await manage("POST", "pause", { message: message.value, until: Number(hours.value) ? new Date(Date.now() + Number(hours.value) * 3_600_000) : undefined });
      await redraw();
    },
  });
}

oneAtATime(byID("pause"), "click", () => (isPaused ? manage("POST", "resume").catch(() => {}).then(() => redraw()) : askForPause()));
addEventListener("hashchange", () => [showSection(), redraw(true)]);
keepDrawing(async (asked) => {
  /** @type {Status} */
  const status = await manage("GET", "status");
  drawHeader(status);
  await showSection()(status, asked);
});
showSection();
stayCurrent();
