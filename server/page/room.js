// Starts a room's page, for its owner.

import { failureOf } from "./api.js";
import { snippet } from "./copy.js";
import { field, openForm } from "./dialog.js";
import { diffView } from "./diff.js";
import { button, byID, drawnFrom, el, fill, find, folded, oneAtATime, setText, unseen } from "./dom.js";
import { facts, sentence } from "./format.js";
import { keyedList } from "./list.js";
import { keepDrawing, offer, redraw, stayCurrent } from "./manage.js";
import { showLinks } from "./owner-links.js";
import { foldedText, handoffView, inRoom, messageRow, roomName } from "./room-message.js";
import { followEnd } from "./scroll.js";

/**
 * @typedef {import("./room-message.js").Message} Message
 * @typedef {{role: string, description: string, scope: string[], capability?: string, joined: boolean, done: boolean, liveness: string}} Listing
 * @typedef {{holder?: string, turn: number, offered_to?: string, lease_expired?: boolean, waiting: string[], handoff: import("./room-message.js").Handoff | null}} Stick
 */

const text = find(document, "#text", HTMLTextAreaElement);
const to = find(document, "#to", HTMLSelectElement);
const scroll = followEnd(byID("log-box"), byID("log-content"));

/** When the room was made, which tells it from an earlier one of its name. */
let created = "";
/** @type {Message[]} oldest first */
let log = [];
/** @type {Message[]} */
let changes = [];
let [last, version] = [0, 0];

const keyOf = (/** @type {Message} */ message) => `${created} ${message.id}`;
const drawLog = keyedList(byID("log"), keyOf, (message) => messageRow(message));
const drawNotes = keyedList(byID("notes"), keyOf, (note) => messageRow(note));
const drawQuestions = keyedList(byID("questions"), keyOf, (question) => messageRow(question, button("Answer it", "answer", () => answer(question))));
const drawRoster = keyedList(byID("roster"), (/** @type {Listing} */ { role }) => `${created} ${role}`, roleRow);
const drawChanges = keyedList(byID("changes"), keyOf, ({ from, version, body }) => ({
  element: el("li", {}, folded(`What ${from} changed in version ${version}`, () => diffView(body), { class: "file-diff" })),
}));
const drawTask = drawnFrom(byID("task"), (/** @type {string} */ body) => foldedText({ body }));
const drawHandoff = drawnFrom(byID("handoff"), (/** @type {Stick["handoff"]} */ handoff) => (handoff ? [el("h3", {}, "Handed over by " + handoff.from), handoffView(handoff)] : []));

/** @param {boolean} asked */
async function draw(asked) {
  const view = await inRoom("view");
  if (created !== view.created_at) {
    [created, log, changes, last, version, asked, to.length] = [view.created_at, [], [], 0, 0, true, 1];
    fill(byID("contract"), el("p", "note", "None yet."));
  }
  setText(byID("status"), view.status);
  setText(byID("stick"), describeStick(view.stick));
  offer(to, view.roster.filter((/** @type {Listing} */ listing) => !listing.capability).map((/** @type {Listing} */ listing) => listing.role));
  drawTask(view.task);
  drawHandoff(view.stick.handoff);
  drawRoster(view.roster, asked);
  drawQuestions(view.questions ?? [], asked);
  drawNotes(view.notes, asked);
  if (view.last > last) await readNew(view.last);
  if (view.version !== version) await readContract();
  // The log grows only at its ends, inside its own box.
  drawLog(log, true);
  drawChanges(changes, asked);
}

/** @param {Message[]} events */
function merge(events) {
  log = [...new Map([...log, ...events].map((message) => [message.id, message])).values()].sort((a, b) => a.id - b.id);
}

/** @param {number} until */
async function readNew(until) {
  for (let id = until + 1, more = true; more; ) {
    const page = await inRoom("recent", { since: last, id });
    merge(page.events);
    if (!last) byID("earlier").hidden = !page.more;
    [id, more] = [page.events[0]?.id, last > 0 && page.more];
  }
  last = Math.max(last, until);
}

async function readContract() {
  const contract = await inRoom("changes");
  [version, changes] = [contract.version, contract.changes];
  fill(byID("contract"), snippet(`Version ${version}`, contract.content, el("pre", { tabindex: 0 }, contract.content)));
}

/** @param {Message} question */
function answer({ id, from, to: asked, body }) {
  const reply = el("textarea", { id: "reply", required: true, rows: 3, dir: "auto" });
  openForm(`Answer ${from}, in place of ${asked}`, [el("div", {}, foldedText({ body })), field("Your answer", reply)], {
    label: "Send",
    action: () => inRoom("reply", { id, text: reply.value }).then(() => redraw(true)),
  });
}

/** @param {Stick} stick */
function describeStick({ holder, turn, offered_to: offered, lease_expired: expired, waiting }) {
  const state = holder ? `${holder} holds the stick, in turn ${turn}${expired ? ", and the lease has run out" : ""}.` : offered ? `The stick is offered to ${offered}.` : "Nobody holds the stick.";
  return waiting.length ? `${state} In line: ${waiting.join(", ")}.` : state;
}

/** @param {Listing} listing */
function roleRow({ role, capability }) {
  const about = el("span", "about");
  const kick = () => openForm(`Kick ${role}?`, [el("p", {}, "Its link ends, and it gives up the stick and its open questions.")], {
    label: "Kick", danger: true,
    action: () => inRoom("kick", { role }).then(() => redraw()),
  });
  const invite = () => openForm(`A new link for ${role}?`, [el("p", {}, "Any earlier link of this role ends.")], {
    label: "Make a new link",
    action: async () => showLinks((await inRoom("invite", { role })).links),
  });
  return {
    element: el("li", { class: "row", "data-id": role }, el("span", "main", el("span", "title", role), about),
      !capability && el("span", "buttons", button(["New link", unseen(" for " + role)], "quiet", invite), button(["Kick", unseen(" " + role)], "quiet danger kick", kick))),
    /** @param {Listing} now */
    update({ description, scope, joined, done, liveness }) {
      setText(about, facts(joined || liveness === "kicked" ? liveness : "not joined", done && "done", scope.join(" "), description));
    },
  };
}

oneAtATime(byID("earlier"), "click", async () => {
  const page = await inRoom("recent", { id: log[0].id }).catch(() => undefined);
  if (!page) return; // the next drawing says what is wrong
  const box = byID("log-box");
  const fromEnd = box.scrollHeight - box.scrollTop;
  merge(page.events);
  drawLog(log, true);
  if (!page.more) box.focus({ preventScroll: true });
  byID("earlier").hidden = !page.more;
  box.scrollTop = box.scrollHeight - fromEnd;
});
oneAtATime(byID("say"), "submit", async () => {
  try {
    const sent = text.value;
    await inRoom("tell", { role: to.value, text: sent });
    if (text.value === sent) text.value = "";
    setText(byID("say-error"), "");
    scroll.follow();
    await redraw();
  } catch (thrown) {
    const { code, message } = failureOf(thrown);
    setText(byID("say-error"), sentence(message) + (code === "CONNECTION_ERROR" ? " See whether the log has it before you send it again." : ""));
  }
});

document.title = facts(roomName, "room");
setText(byID("name"), roomName);
keepDrawing(draw);
stayCurrent();
