// One message of a room. A long one is folded, and the rest of it is fetched when that is asked for.

import { failureOf } from "./api.js";
import { diffView } from "./diff.js";
import { button, el, fill } from "./dom.js";
import { facts, moment, sentence, size } from "./format.js";
import { manage } from "./manage.js";

/**
 * @typedef {{from: string, status: string, next_action: string, refs?: string[], questions?: string[], do_not?: string[]}} Handoff
 * @typedef {object} Message
 * @property {number} id
 * @property {string} type
 * @property {string} from
 * @property {string} to
 * @property {string} body
 * @property {string} time
 * @property {number} [size] of the whole body, if this is only its start
 * @property {boolean} [urgent]
 * @property {number} [version]
 * @property {string[]} [refs]
 * @property {Handoff} [handoff]
 * @property {{message: string}} [error]
 */

export const roomName = new URLSearchParams(location.search).get("name") ?? "";

/**
 * @param {string} action
 * @param {object} [more]
 */
export function inRoom(action, more) {
  return manage("POST", "rooms/" + action, { room: roomName, ...more });
}

/**
 * @param {Pick<Message, "body"> & Partial<Message>} message
 */
export function foldedText({ id, type, body, size: whole }) {
  const draw = (/** @type {string} */ text) => (type === "CONTRACT" ? diffView(text) : el("p", { class: "text", dir: "auto" }, text));
  const start = /^(.*\n){0,8}.*/.exec(body.slice(0, 700))?.[0] ?? "";
  const isLong = !!whole || start.length < body.trimEnd().length;
  const shown = el("div", {}, draw(isLong ? start + "…" : body));
  const label = `Show all ${size(whole ?? new Blob([body]).size)}`;
  const toggle = button(label, "quiet more", async () => {
    const unfold = toggle.getAttribute("aria-expanded") !== "true";
    try {
      fill(shown, draw(!unfold ? start + "…" : whole ? (await inRoom("message", { id })).body : body));
      toggle.setAttribute("aria-expanded", String(unfold));
      toggle.textContent = unfold ? "Show less" : label;
    } catch (thrown) {
      toggle.textContent = sentence(failureOf(thrown).message) + " Try again";
    }
  });
  toggle.setAttribute("aria-expanded", "false");
  return [isLong && toggle, shown];
}

/** @param {Handoff} handoff */
export function handoffView({ status, next_action: next, questions = [], do_not: doNot = [], refs = [] }) {
  return listOf({ "Status": [status], "Next": [next], "Questions": questions, "Do not": doNot, "See": refs });
}

/** @param {Record<string, string[]>} parts */
function listOf(parts) {
  return el("dl", "about", Object.entries(parts).flatMap(([name, values]) => (values.some(Boolean) ? [el("dt", {}, name), ...values.map((value) => el("dd", {}, value))] : [])));
}

/**
 * @param {Message} message
 * @param {...import("./dom.js").Child} buttons
 */
export function messageRow(message, ...buttons) {
  const { id, type, from, to, body, time, urgent, version, refs = [], handoff, error } = message;
  const kind = facts(type.toLowerCase().replaceAll("_", " "), version && `version ${version}`, urgent && "urgent", moment(time));
  return {
    element: el("li", { class: urgent || type === "HOLD" ? "attention" : undefined, "data-id": id },
      el("p", "from", el("strong", {}, from), to && to !== "ALL" && ` to ${to}`, " ", el("span", "muted", kind)),
      body && body !== error?.message && body !== handoff?.status && foldedText(message),
      error && el("p", "error", sentence(error.message)),
      refs.length > 0 && listOf({ See: refs }),
      handoff && handoffView(handoff),
      buttons),
  };
}
