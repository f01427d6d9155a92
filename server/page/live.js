// A run while it is under way: its state, its output, and an agent's drafts and progress.

import { terminalText } from "./ansi.js";
import { button, disable, el, fill, folded, setText } from "./dom.js";
import { between, count, moment } from "./format.js";
import { decodeBase64 } from "./runs.js";

// Only the end is drawn while it grows; the answer has all of it.
const maxLiveOutput = 50_000;
// A shorter loss of contact needs no explaining.
const briefOutage = 4000;

/** Drafts and progress, in the order in which they came. */
export function activityLog() {
  const element = el("div", { class: "activity", "aria-live": "off" });
  let steps = 0;
  return {
    element,
    /** @param {import("./runs.js").RunEvent} event */
    add({ type, text = "" }) {
      if (type === "progress") {
        element.append(el("p", "progress", terminalText(text)));
        steps++;
      } else if (type === "draft") {
        if (!element.lastElementChild?.matches(".draft")) element.append(el("p", { class: "draft", dir: "auto" }));
        element.lastElementChild?.append(text);
      }
    },
    folded: () => element.hasChildNodes() && folded(steps ? `How it got there, in ${count(steps, "step")}` : "Its drafts", () => element, { class: "steps" }),
  };
}

/**
 * @param {{created_at: string, cancelled?: boolean}} run
 * @param {HTMLElement} activity
 * @param {() => void} cancel
 */
export function liveView({ created_at: created, cancelled = false }, activity, cancel) {
  const state = el("span", { class: "state", role: "status" });
  const elapsed = el("span", { class: "elapsed", "aria-hidden": "true" });
  const outage = el("p", "note outage");
  const live = el("pre", { class: "live", "aria-live": "off" });
  const cancelButton = button("Cancel", "quiet cancel", () => {
    cancelled = true;
    cancel();
    drawState();
  });
  let [status, output, lostAt, frame] = ["Working", "", 0, 0];

  const drawState = () => {
    disable(cancelButton, cancelled);
    setText(elapsed, between(created));
    setText(state, lostAt ? "No contact with the relay" : cancelled ? "Cancelling" : status);
    const known = `Contact was lost at ${moment(new Date(lostAt).toISOString())}. The run may be going on, or the relay may have stopped. `;
    const next = cancelled ? "It will be cancelled as soon as contact is back." : "This page keeps trying. If it lasts, ask whoever runs the relay before you send it again.";
    setText(outage, lostAt && (cancelled || Date.now() - lostAt > briefOutage) ? known + next : "");
  };
  const drawOutput = () => {
    frame = 0;
    const selection = getSelection();
    if (selection?.isCollapsed || !selection?.containsNode(live, true)) fill(live, terminalText(output));
  };
  const clock = setInterval(drawState, 1000);
  drawState();

  return {
    element: el("div", "reply pending", activity, live, el("div", "working", state, elapsed, cancelButton), outage),
    stop: () => clearInterval(clock),
    /** @param {import("./runs.js").RunEvent} event */
    onEvent({ type, status: now, position, text, base64 = "" }) {
      if (type === "status") {
        status = now === "pending_approval" ? "Waiting for the publisher's approval" : now === "queued" ? `Queued, position ${position ?? 1}` : "Working";
        drawState();
      } else if (type === "output") {
        output = (output + (text ?? new TextDecoder().decode(decodeBase64(base64)))).slice(-maxLiveOutput);
        frame ||= requestAnimationFrame(drawOutput);
      }
    },
    /** @param {boolean} connected */
    onContact(connected) {
      lostAt = connected ? 0 : lostAt || Date.now();
      drawState();
    },
  };
}
