// Failures, in words for someone in a browser. The relay's own hints name flags and headers.

import { terminalText } from "./ansi.js";
import { el } from "./dom.js";
import { duration, facts, sentence, spent } from "./format.js";

const later = "Nothing ran. Send it again in a little while.";
const maybeRan = "It may have run, wholly or in part. Send it again only if running it twice is harmless.";

/** @type {Record<string, {message?: string, hint?: string} | undefined>} */
const wording = {
  APPROVAL_TIMEOUT: { hint: "Nothing ran. Tell whoever runs this relay that it is coming, then send it again." },
  BUDGET_EXCEEDED: { hint: "Wait until then, or ask whoever runs this relay for more." },
  BUSY: { hint: later },
  CANCELLED: {},
  CONNECTION_ERROR: { hint: "Nothing was sent. Its computer may be asleep or on another network. Check your own, then send it again." },
  CONVERSATION_FORBIDDEN: { hint: "Open it with the key, and under a shared key in the browser, that started it." },
  CONVERSATION_NOT_FOUND: { message: "The relay no longer has this conversation", hint: "Nothing ran. Send it again to start a new one, which knows nothing of this one." },
  DENIED: { hint: "Ask them why before you send it again." },
  EXECUTION_FAILED: { hint: "Whoever runs this relay can find more under the run's ID." },
  EXECUTION_TIMEOUT: { hint: "Ask for less at a time." },
  HTTP_ERROR: { hint: "The relay may be down behind its proxy. Try again later." },
  INTERRUPTED: { hint: maybeRan },
  OUT_OF_SCOPE: { hint: "Ask whoever runs this relay for a link that covers it." },
  OUTCOME_UNKNOWN: { message: "The connection was lost, and the relay cannot say whether it got this request", hint: maybeRan },
  OUTPUT_TOO_LARGE: { hint: "Ask for a shorter answer." },
  PAUSED: { hint: "Nothing ran. Send it again once the pause is over." },
  QUEUE_TIMEOUT: { hint: later },
  RATE_LIMITED: { hint: later },
  REQUEST_TIMEOUT: { message: "The request took too long to arrive", hint: "Nothing ran. Send it again over a steadier connection." },
  REQUEST_TOO_LARGE: { hint: "Nothing ran. Send less." },
  RUN_NOT_FOUND: { message: "The relay no longer has this run: it has restarted, or the run has expired", hint: maybeRan },
  SHUTTING_DOWN: { hint: "Send it again once the relay is back." },
  UNAUTHORIZED: { hint: "Nothing ran. Enter a key that works, then send it again." },
};

/**
 * @param {import("./api.js").Failure} failure
 * @param {...import("./dom.js").Child} buttons
 */
export function failureView({ code, message, output, stderr, usage, retryable, run_id: runID, retry_after_seconds: wait = 0 }, ...buttons) {
  const own = wording[code] ?? { hint: "If it happens again, tell whoever runs this relay." };
  const hint = code === "RATE_LIMITED" && wait ? `Nothing ran. Send it again in ${duration(wait)}.`
    : code === "INTERRUPTED" && retryable ? "Nothing ran. Send it again." : own.hint;
  const block = (/** @type {string} */ kind, /** @type {string} */ title, /** @type {string} */ text) =>
    el("div", kind, el("p", "label", title), el("pre", {}, terminalText(text)));
  return el("div", code === "CANCELLED" ? "failure mild" : "failure",
    el("p", "message", sentence(own.message ?? message)),
    hint && el("p", "hint", hint),
    output && block("output", "End of its output", output),
    stderr && block("stderr", "End of its error output", stderr),
    el("div", "foot", el("span", "facts", facts(code, runID, spent(usage))), buttons));
}
