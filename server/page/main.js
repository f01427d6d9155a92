// Starts the conversation page, and ties its parts together.

import { refreshCard, relay } from "./about.js";
import { failureOf, isDrop } from "./api.js";
import { showCommands } from "./commands.js";
import { composer, form } from "./composer.js";
import { openConversation } from "./conversation.js";
import { openForm } from "./dialog.js";
import { byID, el, oneAtATime, pause, setText } from "./dom.js";
import { awaitedRuns, saveDraft, saveDraftFiles } from "./drafts.js";
import { failureView } from "./failure.js";
import { facts, sentence } from "./format.js";
import { deleteConversation } from "./history.js";
import { createOutbox } from "./outbox.js";
import { entriesOf } from "./params.js";
import { currentKey, keyEvents, root } from "./session.js";
import { refreshSidebar } from "./sidebar.js";
import { checkKey, focusComposer, signIn } from "./signin.js";

const refreshInterval = 4000;
const { name, relay: relayName, others } = document.body.dataset;

/** @type {Map<string, File[]>} the files of the runs that this tab has started, in case they fail */
const sentFiles = new Map();
let news = "";
/** What the list last said of the open conversation. Undefined has it read again. @type {string | undefined} */
let lastSeen;
let isFirstLook = true;
/** @type {string | undefined} */
let signedInAs;

const outbox = createOutbox({
  onStarted(run, { place, files, fork }) {
    sentFiles.set(run.run_id, files);
    if (fork) saveDraft("c=" + run.conversation_id, { fork });
    if (place === composer.place) {
      if (run.conversation_id !== conversation.id) go("c=" + run.conversation_id);
      composer.showDraft(composer.place);
      conversation.show(run);
      if (form.contains(document.activeElement) || document.activeElement === document.body) focusComposer();
    }
    refresh(true);
  },
  onRefused({ code }) {
    if (code === "CONVERSATION_NOT_FOUND") saveDraft(composer.place, { fork: undefined });
    drawState();
    refresh(true);
  },
});

function open() {
  return openConversation({
    onChange: drawState,
    onEdit: edit,
    onEnd(turn, succeeded) {
      news = succeeded ? "✓ Done" : "✗ No answer";
      setText(byID("news"), succeeded ? "The answer is here." : "The run ended with no answer.");
      if (succeeded) saveDraft(conversation.place, { fork: undefined });
      else if (sentFiles.has(turn.run_id) && !composer.text) edit(turn, sentFiles.get(turn.run_id));
      sentFiles.delete(turn.run_id);
      drawState();
      refresh(true);
    },
  });
}

let conversation = open();

function enter() {
  [news, lastSeen] = ["", undefined];
  composer.showDraft(relay.card?.params ? "" : conversation.place);
  outbox.resume();
  conversation.draw();
}

function reopen() {
  conversation.leave();
  conversation = open();
  enter();
}

/** @param {string} place */
function go(place) {
  history.pushState(null, "", location.pathname + location.search + (place && "#" + place));
  reopen();
}

/**
 * Puts a request back in the form, after whatever is being written there.
 * @param {import("./turn.js").Request} request
 * @param {File[]} [files]
 */
function edit({ input = "", params, attached = [] }, files) {
  if (outbox.isLocked()) return;
  const text = composer.text && composer.text !== input ? composer.text + "\n\n" + input : input;
  saveDraft(composer.place, { text, ...(params && !files && { entries: entriesOf(params) }) });
  if (files?.length) saveDraftFiles(composer.place, [...files]);
  composer.showDraft(composer.place);
  if (files) return;
  if (attached.length) setText(byID("attach-error"), `It had files, which the relay does not keep. Check that these are attached: ${attached.map((file) => file.name).join(", ")}.`);
  focusComposer();
}

function drawState() {
  const waits = conversation.waits();
  composer.fitConversation({ followsUp: !("new_conversation" in conversation.destination()), waits: waits && !relay.card?.params });
  document.title = facts(waits ? "… Working" : news, conversation.title(), name);
}

/** @param {boolean} [changed] by this reader */
async function refresh(changed = false) {
  try {
    const hadCard = !!relay.card;
    await refreshCard();
    composer.fitCard();
    if (!hadCard && relay.card?.params) enter();
    if (currentKey()) await refreshHistory(changed);
    setText(byID("offline"), "");
  } catch (thrown) {
    const failure = failureOf(thrown);
    setText(byID("offline"), failure.code === "UNAUTHORIZED" ? "" : sentence(failure.message) + (isDrop(failure) ? " This page keeps trying." : ""));
  }
}

/** @param {boolean} changed */
async function refreshHistory(changed) {
  await checkKey();
  const [before, now] = [signedInAs, (signedInAs = relay.identity?.name ?? "")];
  if (before !== undefined && before !== now) reopen();
  else if (before === undefined && composer.locked) outbox.resume();
  const summaries = await refreshSidebar(changed || before !== now);
  // Whoever comes back to the link finds the run that they left.
  const left = awaitedRuns().find((run) => run.sender === now) ?? summaries.find((summary) => summary.running && !now);
  if (isFirstLook && left && !conversation.place && !composer.text && !outbox.isLocked()) go("c=" + left.conversation_id);
  isFirstLook = false;
  const seen = JSON.stringify(summaries.find((summary) => summary.conversation_id === conversation.id)) ?? "";
  if (changed || seen !== lastSeen || conversation.waits()) await conversation.refresh();
  lastSeen = seen;
}

oneAtATime(form, "submit", async () => {
  if (outbox.isLocked() || (conversation.waits() && !relay.card?.params)) return;
  form.setAttribute("aria-busy", "true");
  composer.setState(false);
  try {
    if (!relay.card) await refreshCard().then(composer.fitCard);
    if (byID("account").hidden) await signIn();
    await outbox.send(conversation.destination());
  } catch (thrown) {
    composer.setState(false, failureView(failureOf(thrown)));
  }
  if (!outbox.isLocked()) form.removeAttribute("aria-busy");
});
form.addEventListener("input", () => [(news = ""), drawState()]);

byID("delete").addEventListener("click", () => openForm("Delete this conversation?", [el("p", {}, "Its requests, answers and files are removed from the relay, for good.")], {
  label: "Delete", danger: true,
  async action() {
    await deleteConversation(conversation.id);
    saveDraft(conversation.place, { text: "", fork: undefined });
    saveDraftFiles(conversation.place, []);
    go("");
    await refresh(true);
  },
}));
byID("terminal").addEventListener("click", () => showCommands(composer.params?.values()));
byID("new").addEventListener("click", () => setTimeout(focusComposer));
setText(byID("whose"), facts(relayName !== name && relayName, location.host));
Object.assign(byID("others"), { href: root, hidden: others !== "true" });

addEventListener("hashchange", () => {
  // Back works under a dialog, whose Delete would then apply to another conversation.
  document.querySelector("dialog")?.close();
  reopen();
  refresh();
});
keyEvents.addEventListener("change", () => refresh(true));
document.addEventListener("visibilitychange", () => document.hidden || refresh(true));

enter();
await refresh(true);
for (;;) {
  await pause(refreshInterval);
  if (!document.hidden) await refresh();
}
