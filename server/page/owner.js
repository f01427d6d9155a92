// The owner's page: runs, usage and keys.

import { copyOnClick } from "./copy.js";
import { find, setText } from "./dom.js";
import { duration, size } from "./format.js";
import { act, fillTable, keepDrawing, manage } from "./manage.js";

/**
 * @typedef {import("./runs.js").Run & {caller: string, address: string, capability: string, preview?: string}} OwnedRun
 * @typedef {{caller: string, runs: number, failed: number, seconds: number, input_tokens: number, output_tokens: number, cost_usd?: number}} Usage
 * @typedef {{name: string, status: string, room?: string, capabilities?: string[], expires_at?: string, rate_limit?: number, max_concurrency?: number}} Key
 * @typedef {import("./manage.js").Row} Row
 */

const request = find(document, "#request", HTMLElement);
const link = find(document, "#link", HTMLElement);
const form = find(document, "#invite", HTMLFormElement);
const capabilityField = find(form, "select", HTMLSelectElement);

find(request, "button", HTMLButtonElement).addEventListener("click", () => (request.hidden = true));
copyOnClick(find(link, "button", HTMLButtonElement), find(link, "pre", HTMLElement));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  act(invite);
});

keepDrawing(async () => {
  const [status, { keys }] = await Promise.all([manage("GET", "status"), manage("GET", "keys")]);
  setText(document, "#name", status.name);
  setText(document, "#description", `${status.url} · the shared key is ${status.shared_key ? "on" : "off"}`);
  if (capabilityField.length === 1) for (const { name } of status.capabilities) capabilityField.add(new Option(name));
  fillTable("#runs", status.runs.map(runRow));
  fillTable("#usage", status.usage.map(usageRow));
  fillTable("#keys", keys.map(keyRow));
  find(document, "#room-list", HTMLElement).hidden = !status.rooms;
  if (status.rooms) fillTable("#rooms", (await manage("POST", "rooms/list")).rooms.map(roomRow));
});

/**
 * @param {{name: string, status: string, task: string, roles: string[]}} room
 * @returns {Row}
 */
function roomRow({ name, status, task, roles }) {
  const Open = async () => location.assign("room?name=" + encodeURIComponent(name));
  return { id: name, cells: [name, status, roles.join(", "), task], text: 3, buttons: { Open } };
}

/**
 * @param {OwnedRun} run
 * @returns {Row}
 */
function runRow(run) {
  const { run_id: id, finished_at: finished } = run;
  const post = (/** @type {string} */ action) => () => manage("POST", `runs/${id}/${action}`);
  const pending = run.status === "pending_approval";
  const seconds = Math.round(((finished ? Date.parse(finished) : Date.now()) - Date.parse(run.created_at)) / 1000);
  const Read = () => showRequest(id);
  return {
    id,
    cells: [pending ? "needs approval" : run.error?.code ?? run.status, `${run.caller} (${run.address})`, run.capability, run.preview ?? "", duration(Math.max(0, seconds))],
    text: 3,
    look: pending ? "attention" : finished ? "over" : "",
    buttons: pending ? { Read, Approve: post("approve"), Deny: post("deny") } : finished ? {} : { Read, Cancel: post("cancel") },
  };
}

/** @param {string} id */
async function showRequest(id) {
  /** @type {OwnedRun & {input?: string, patch?: string, attached?: import("./runs.js").OutputFile[]}} */
  const { caller, input = "", patch = "", attached = [] } = await manage("GET", "runs/" + id);
  setText(request, "h3", [`The whole request from ${caller}`, ...attached.map((file) => `${file.name} (${size(file.size)})`)].join(" · "));
  setText(request, "pre", patch ? `${input}\n\nThe caller's changes:\n${patch}` : input);
  request.hidden = false;
  request.scrollIntoView({ block: "nearest" });
}

/**
 * @param {Usage} used
 * @returns {Row}
 */
function usageRow({ caller, runs, failed, seconds, input_tokens: input, output_tokens: output, cost_usd: cost }) {
  const cells = [caller, String(runs), String(failed), duration(Math.round(seconds)), input + output ? (input + output).toLocaleString() : "–", cost ? "$" + cost.toFixed(2) : "–"];
  return { id: caller, cells };
}

/**
 * @param {Key} key
 * @returns {Row}
 */
function keyRow({ name, status, room, capabilities, expires_at: expires, rate_limit: rate, max_concurrency: atOnce }) {
  const ends = status === "expired" ? "expired" : expires ? new Date(expires).toLocaleString() : "never";
  const limits = [rate && `${rate} a minute`, atOnce && `${atOnce} at once`].filter(Boolean).join(", ");
  const Revoke = async () => confirm(`Revoke the key of ${name} and stop their runs?`) && manage("DELETE", "keys/" + encodeURIComponent(name));
  return { id: name, cells: [name, room ? "its room" : capabilities?.join(", ") ?? "all", ends, limits || "–"], buttons: { Revoke } };
}

async function invite() {
  const days = find(form, "#invite-days", HTMLInputElement).valueAsNumber;
  const key = await manage("POST", "keys", {
    name: find(form, "#invite-name", HTMLInputElement).value,
    capabilities: capabilityField.value ? [capabilityField.value] : [],
    expires_at: days ? new Date(Date.now() + days * 86_400_000) : undefined,
  });
  setText(link, "h3", `Send this to ${key.name} privately. It is shown only once.`);
  setText(link, "pre", key.link);
  link.hidden = false;
  form.reset();
}
