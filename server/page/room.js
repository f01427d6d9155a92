// A room's page, for its owner.

import { find, instantiate, setText } from "./dom.js";
import { act, fillTable, keepDrawing, manage } from "./manage.js";

/**
 * @typedef {{from: string, status: string, next_action: string}} Handoff
 * @typedef {{id: number, type: string, from: string, to: string, body: string, time: string, urgent?: boolean, version?: number, refs?: string[], handoff?: Handoff}} Message
 * @typedef {{role: string, description: string, scope: string[], capability?: string, joined: boolean, done: boolean, liveness: string}} Listing
 * @typedef {{holder?: string, turn: number, offered_to?: string, lease_expired?: boolean, waiting: string[]}} Stick
 * @typedef {import("./manage.js").Row} Row
 */

const shownEvents = 500;
const name = new URLSearchParams(location.search).get("name") ?? "";
const form = find(document, "#say", HTMLFormElement);
const text = find(form, "textarea", HTMLTextAreaElement);
const to = find(form, "select", HTMLSelectElement);
const stopAnswering = find(form, "#stop-answering", HTMLButtonElement);

/** @type {Message[]} newest first */
let log = [];
let cursor = 0;
let version = 0;
/** @type {Message | undefined} */
let answering;

/**
 * @param {string} action
 * @param {object} [more]
 */
function inRoom(action, more) {
  return manage("POST", "rooms/" + action, { room: name, ...more });
}

stopAnswering.addEventListener("click", () => answer(undefined));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  act(async () => {
    await (answering ? inRoom("reply", { id: answering.id, text: text.value }) : inRoom("tell", { role: to.value, text: text.value }));
    text.value = "";
    answer(undefined);
  });
});

keepDrawing(async () => {
  const view = await inRoom("view");
  setText(document, "#name", `${name} · ${view.status}`);
  setText(document, "#description", view.task);
  setText(document, "#stick", describeStick(view.stick));
  if (to.length === 1) for (const { role, capability } of view.roster) if (!capability) to.add(new Option(role));
  fillTable("#roster", view.roster.map(rosterRow));
  fillTable("#questions", (view.questions ?? []).map(questionRow));
  if (view.last > cursor) await drawLog(Math.max(cursor, view.last - shownEvents));
  if (view.version !== version) await drawContract();
});

/** @param {number} since */
async function drawLog(since) {
  /** @type {{events: Message[], cursor: number}} */
  const page = await inRoom("log", { since });
  // Two drawings can overlap.
  log = [...page.events.filter(({ id }) => id > cursor).reverse(), ...log].slice(0, shownEvents);
  cursor = Math.max(cursor, page.cursor);
  fillTable("#log", log.map(eventRow));
}

async function drawContract() {
  /** @type {{content: string, version: number, changes: Message[]}} */
  const contract = await inRoom("changes");
  version = contract.version;
  setText(document, "#contract h3", `Version ${version}`);
  setText(document, "#contract pre", contract.content);
  const changes = contract.changes.reverse().map((change) => {
    const element = instantiate("#change");
    setText(element, "summary", `What ${change.from} changed in version ${change.version}`);
    setText(element, "pre", change.body);
    return element;
  });
  find(document, "#changes", HTMLElement).replaceChildren(...changes);
}

/** @param {Message | undefined} question */
function answer(question) {
  answering = question;
  setText(form, "label", question ? `Your answer to ${question.from}, in place of ${question.to}` : "An instruction");
  stopAnswering.hidden = !question;
  find(form, "#addressee", HTMLElement).hidden = !!question;
  text.focus();
}

/** @param {Stick} stick */
function describeStick({ holder, turn, offered_to: offered, lease_expired: expired, waiting }) {
  const state = holder ? `${holder} holds the stick, in turn ${turn}${expired ? ", and the lease has run out" : ""}.` : offered ? `The stick is offered to ${offered}.` : "Nobody holds the stick.";
  return waiting.length ? `${state} In line: ${waiting.join(", ")}.` : state;
}

/**
 * @param {Listing} listing
 * @returns {Row}
 */
function rosterRow({ role, description, scope, joined, done, liveness }) {
  const state = joined || liveness === "kicked" ? liveness + (done ? ", done" : "") : "not joined";
  return { id: role, cells: [role, state, scope.join(" "), description], text: 3 };
}

/**
 * @param {Message} question
 * @returns {Row}
 */
function questionRow(question) {
  return { id: String(question.id), cells: [question.from, question.to, question.body], text: 2, look: "attention", buttons: { "Answer it": async () => answer(question) } };
}

/**
 * @param {Message} message
 * @returns {Row}
 */
function eventRow({ id, type, from, to, body, time, urgent, version, refs = [], handoff }) {
  const lines = [version ? `Version ${version}` : body, handoff && `Next: ${handoff.next_action}`, ...refs];
  return { id: String(id), cells: [new Date(time).toLocaleTimeString(), type, from, to, lines.filter(Boolean).join("\n")], text: 4, look: urgent || type === "HOLD" ? "attention" : "" };
}
