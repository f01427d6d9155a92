// The list of the caller's conversations, and its search.

import { byID, el, find, oneAtATime, setText } from "./dom.js";
import { count, facts, moment } from "./format.js";
import { listConversations, listFailedStarts } from "./history.js";
import { keyedList } from "./list.js";

/** @typedef {import("./history.js").Summary} Summary */

const pageSize = 100;
const list = byID("conversations");
const search = find(document, "#search", HTMLInputElement);
const drawList = keyedList(list, (/** @type {Summary} */ summary) => summary.conversation_id, summaryRow);

let wanted = pageSize;
let latest = 0;
/** @type {Summary[]} */
let failedStarts = [];

/**
 * @param {boolean} [changed] by this reader, so that it shows at once
 * @returns {Promise<Summary[]>}
 */
export async function refreshSidebar(changed = false) {
  const [mine, words] = [++latest, search.value.trim()];
  if (changed && !words) failedStarts = await listFailedStarts();
  const { found, more } = await listConversations(words, wanted);
  const oldest = more ? Date.parse(found[found.length - 1].updated_at) : 0;
  const failed = words ? [] : failedStarts.filter((start) => Date.parse(start.updated_at) > oldest);
  const all = [...new Map([...failed, ...found].map((summary) => [summary.conversation_id, summary])).values()];
  all.sort((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at));
  if (mine === latest) {
    list.dataset.empty = words ? "Nothing has those words." : "No conversations yet.";
    byID("more").hidden = !more;
    drawList(all, changed);
    markCurrent();
  }
  return all;
}

function markCurrent() {
  for (const link of list.querySelectorAll("a")) link.setAttribute("aria-current", link.hash === location.hash ? "page" : "false");
}

/** @param {Summary} summary */
function summaryRow({ conversation_id: id }) {
  const [title, about] = [el("span", { class: "title", dir: "auto" }), el("span", "about")];
  const element = el("li", {}, el("a", { href: "#c=" + id }, title, about));
  return {
    element,
    /** @param {Summary} now */
    update(now) {
      setText(title, now.title || "Untitled");
      setText(about, facts(now.running ? "Working" : moment(now.updated_at), now.failed ? "no answer" : now.turns > 1 && count(now.turns, "turn")));
      element.classList.toggle("running", !!now.running);
    },
  };
}

/** @param {boolean} open on a narrow screen, where the list takes the conversation's place */
function showSidebar(open) {
  document.body.classList.toggle("browsing", open);
  byID("sidebar").setAttribute("role", open ? "main" : "complementary");
  byID("list-title").hidden = !open;
  byID("menu").setAttribute("aria-expanded", String(open));
  byID(open ? "back" : "menu").focus();
}

let typing = 0;
search.addEventListener("input", () => {
  clearTimeout(typing);
  wanted = pageSize;
  typing = setTimeout(() => refreshSidebar(true).catch(() => {}), 200);
});
oneAtATime(byID("more"), "click", () => {
  wanted += pageSize;
  return refreshSidebar(true).catch(() => {});
});
addEventListener("hashchange", markCurrent);
byID("menu").addEventListener("click", () => showSidebar(true));
byID("back").addEventListener("click", () => showSidebar(false));
// The width at which chat.css shows both again.
matchMedia("(max-width: 48rem)").addEventListener("change", () => document.body.classList.contains("browsing") && showSidebar(false));
byID("sidebar").addEventListener("click", ({ target }) => {
  if (document.body.classList.contains("browsing") && target instanceof Element && target.closest("a")) showSidebar(false);
});
