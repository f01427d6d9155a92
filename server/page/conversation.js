// The conversation at the page's address: #c=ID, #fork=ID for a new branch of one, or nothing for a new one.

import { relay } from "./about.js";
import { failureOf } from "./api.js";
import { byID, fill, find, setText } from "./dom.js";
import { awaitedRuns, loadDraft } from "./drafts.js";
import { facts, sentence } from "./format.js";
import { readConversation } from "./history.js";
import { keyedList } from "./list.js";
import { isUnderWay } from "./runs.js";
import { followEnd } from "./scroll.js";
import { turnView } from "./turn.js";

/** @typedef {import("./turn.js").Turn} Turn */

const scroll = followEnd(byID("scroller"), byID("thread"));

/**
 * @param {{onChange: () => void, onEnd: (turn: Turn, succeeded: boolean) => void, onEdit: (request: import("./turn.js").Request) => void}} listener
 */
export function openConversation({ onChange, onEnd, onEdit }) {
  const address = new URLSearchParams(location.hash.slice(1));
  const [id, source] = [address.get("c") ?? "", address.get("fork") ?? ""];
  const place = id ? "c=" + id : source && "fork=" + source;
  const left = new AbortController();
  /** @type {Map<string, Turn>} what has been shown stays, even if the relay loses it */
  const turns = new Map();
  let [exists, title, reads] = [true, "", 0];

  fill(byID("turns"));
  const drawTurns = keyedList(byID("turns"), (/** @type {Turn} */ turn) => turn.run_id, (turn) => ({
    element: turnView(turn, { left: left.signal, onEdit, onEnd: (_, element, succeeded) => {
      turn.status = succeeded ? "succeeded" : "failed";
      // No conversation is kept whose first turn fails.
      exists &&= [...turns.values()].some((other) => other.status === "succeeded");
      scroll.reveal(element);
      draw();
      onEnd(turn, succeeded);
    } }),
  }));
  const waits = () => !source && [...turns.values()].some((turn) => isUnderWay(turn.status));

  function draw() {
    drawTurns([...turns.values()].sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at)), true);
    byID("welcome").hidden = !!place;
    setText(byID("title"), source ? facts("A new branch", title) : id ? title : "");
    byID("delete").hidden = !id || !turns.size || waits();
    Object.assign(find(document, "#fork", HTMLAnchorElement), { hidden: !id || !exists || !turns.size || waits() || !!relay.card?.params, href: "#fork=" + id });
    onChange();
  }

  /** @param {Turn} turn */
  function add(turn) {
    if (!turns.has(turn.run_id)) turns.set(turn.run_id, turn);
  }

  async function read() {
    const mine = ++reads;
    const found = await readConversation(id || source);
    if (left.signal.aborted || mine !== reads) return;
    ({ exists } = found);
    const own = awaitedRuns().filter((run) => run.conversation_id === id && run.sender === (relay.identity?.name ?? ""));
    for (const turn of found.turns) add({ ...turn, cancelled: own.some((run) => run.run_id === turn.run_id && run.cancelled) });
    for (const run of own) add({ ...run, status: "running", runIsKept: false });
    title ||= found.title;
    const wasAnswered = !turns.size || [...turns.values()].some((turn) => turn.status === "succeeded");
    setText(byID("commit"), found.commit ? `Reads ${found.ref?.replace("refs/heads/", "") ?? ""} at ${found.commit.slice(0, 10)}` : "");
    setText(byID("preface"), found.truncated ? "The start of this conversation is no longer kept." : "");
    setText(byID("epilogue"), !exists && wasAnswered ? "The relay does not have this conversation: it was deleted, it expired, or the relay restarted. What you send starts a new one."
      : source ? "What you send starts a branch from here. The original stays as it is." : "");
    draw();
  }

  for (const part of ["commit", "preface", "epilogue"]) setText(byID(part), "");
  scroll.follow();

  return {
    id, place, waits, draw,
    title: () => title,
    leave: () => left.abort(),

    async refresh() {
      if (!place) return;
      await read().catch((thrown) => {
        const { code, message } = failureOf(thrown);
        if (code !== "CONVERSATION_FORBIDDEN") throw thrown;
        exists = false;
        if (!left.signal.aborted) setText(byID("epilogue"), sentence(message) + " It opens only with the key that started it and, if that is the shared key, in the same browser.");
      });
    },

    /** @param {import("./drafts.js").Awaited} run has just been started here */
    show(run) {
      add({ ...run, status: isUnderWay(run.status) ? run.status : "running", runIsKept: true });
      title ||= run.preview ?? "";
      draw();
      scroll.follow();
    },

    /** The fields that put the next request here. A capability with parameters is asked afresh each time. */
    destination() {
      const fork = exists ? source : loadDraft(place).fork;
      if (relay.card?.params) return { new_conversation: true };
      return id && exists ? { conversation_id: id } : fork ? { fork_conversation_id: fork } : { new_conversation: true };
    },
  };
}
