// Draws how a turn ended. Whatever a command wrote is set as text.

import { failureOf } from "./api.js";
import { copyOnClick } from "./copy.js";
import { find, instantiate, setText } from "./dom.js";
import { duration, sentence, size } from "./format.js";
import { renderMarkdown } from "./markdown.js";
import { fetchFile } from "./runs.js";

/**
 * The relay's own hints for these errors name headers, flags and JSON fields.
 * @type {Record<string, string | undefined>}
 */
const pageHints = {
  UNAUTHORIZED: "check the access key with whoever runs this relay",
  CONVERSATION_NOT_FOUND: "choose “New conversation”, then send your request again",
  EXECUTION_FAILED: "whoever runs this relay can find more in its log, under the run ID below",
  RATE_LIMITED: "wait a little, then send your request again",
  BUSY: "wait a little, then send your request again",
  RUN_NOT_FOUND: "send your request again if you still need the answer",
};

/** @param {string} encoded */
export function decodeBase64(encoded) {
  return Uint8Array.from(atob(encoded), (char) => char.charCodeAt(0));
}

/** @param {import("./runs.js").Run} run */
export function answerView(run) {
  const view = instantiate("#answer-template");
  const { result = "", files = [] } = run;
  const raw = find(view, ".answer", HTMLElement);
  raw.textContent = result;
  setText(view, ".took", facts(run));
  const formatted = renderMarkdown(result);
  const showRaw = formatted ? offerBothViews(view, raw, formatted) : () => {};
  const copyButton = find(view, ".copy", HTMLButtonElement);
  copyOnClick(copyButton, raw, showRaw);
  if (run.result_base64) {
    const blob = new Blob([decodeBase64(run.result_base64)], { type: "application/octet-stream" });
    find(view, ".binary a", HTMLAnchorElement).href = URL.createObjectURL(blob);
  }
  find(view, ".files", HTMLElement).append(...files.map((file) => fileView(run.run_id, file)));
  prune(view, {
    ".copy": result,
    ".raw": formatted,
    ".markdown": formatted,
    ".files": files.length,
    ".empty": !result,
    ".binary": run.result_base64,
    ".restarted": run.thread_restarted,
    ".cut-short": run.answer_truncated,
    ".truncated": run.history_truncated,
  });
  return view;
}

/** @param {import("./runs.js").Run} run */
function facts({ created_at: created, finished_at: finished = created, usage }) {
  const seconds = Math.round((Date.parse(finished) - Date.parse(created)) / 1000);
  return [seconds && duration(seconds), usage && `${usage.input_tokens + usage.output_tokens} tokens`].filter(Boolean).join(" · ");
}

/**
 * @param {HTMLElement} view
 * @param {HTMLElement} raw
 * @param {(Node | string)[]} formatted
 * @returns {() => void} switches to the raw view
 */
function offerBothViews(view, raw, formatted) {
  const markdown = find(view, ".markdown", HTMLElement);
  const button = find(view, ".raw", HTMLButtonElement);
  const show = (/** @type {boolean} */ asRaw) => {
    [raw.hidden, markdown.hidden] = [!asRaw, asRaw];
    button.setAttribute("aria-pressed", String(asRaw));
  };
  markdown.append(...formatted);
  show(false);
  button.addEventListener("click", () => show(!markdown.hidden));
  return () => show(true);
}

/**
 * A plain link would not carry the key.
 * @param {string} runID
 * @param {import("./runs.js").OutputFile} file
 */
function fileView(runID, file) {
  const view = instantiate("#file-template");
  setText(view, "button", file.name);
  setText(view, "span", size(file.size));
  find(view, "button", HTMLButtonElement).addEventListener("click", async () => {
    setText(view, "span", "downloading");
    try {
      const href = URL.createObjectURL(await fetchFile(runID, file.name));
      Object.assign(document.createElement("a"), { href, download: file.name.split("/").pop() }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      setText(view, "span", size(file.size));
    } catch (thrown) {
      setText(view, "span", sentence(failureOf(thrown).message));
    }
  });
  return view;
}

/** @param {import("./api.js").Failure} failure */
export function failureView(failure) {
  const view = instantiate("#failure-template");
  const { code, message, output = "", stderr = "", run_id: runID } = failure;
  const hint = pageHints[code] ?? failure.hint ?? "";
  setText(view, ".message", sentence(message));
  setText(view, ".hint", sentence(hint));
  setText(view, ".output pre", output);
  setText(view, ".stderr pre", stderr);
  setText(view, ".facts", [code, runID].filter(Boolean).join(" · "));
  prune(view, { ".hint": hint, ".output": output, ".stderr": stderr });
  return view;
}

/**
 * Removes each part of a view whose value is falsy.
 * @param {HTMLElement} view
 * @param {Record<string, unknown>} parts by selector
 */
function prune(view, parts) {
  for (const [selector, wanted] of Object.entries(parts)) {
    if (!wanted) find(view, selector, HTMLElement).remove();
  }
}
