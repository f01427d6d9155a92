// Diffs in colour, with their signs.

import { el, folded } from "./dom.js";

/** @typedef {(text: string) => (Node | string)[]} Show how a piece of text is drawn */

// Colouring more would freeze the page for seconds.
const maxColouredLines = 10_000;

/** @type {Show} */
const asItIs = (text) => [text];

/** @param {string} text */
export function isDiff(text) {
  return /^(diff --git |--- .*\n\+\+\+ .*\n@@ )/.test(text);
}

/** @param {string} text */
function classify(text) {
  // A fragment with no hunk's header is all changes.
  let inHunk = !/^(@@ |diff --git )/m.test(text);
  let number = 0;
  return text.split(/(?<=\n)/).map((line) => {
    if (line.startsWith("diff ")) inHunk = false;
    if (line.startsWith("@@")) {
      [inHunk, number] = [true, Number(/ \+(\d+)/.exec(line)?.[1] ?? 0)];
      return { line, kind: "hunk" };
    }
    if (!inHunk && /^(diff --git|index|---|\+\+\+) /.test(line)) return { line, kind: "meta header" };
    const kind = !inHunk || line[0] === "\\" ? "meta" : line[0] === "+" ? "added" : line[0] === "-" ? "removed" : "same";
    return { line, kind, number: number && (kind === "added" || kind === "same") ? number++ : undefined };
  });
}

/**
 * @param {string} text
 * @param {Show} [show]
 */
export function diffView(text, show = asItIs) {
  const lines = classify(text);
  if (lines.length > maxColouredLines) return el("pre", "diff", el("span", {}, show(text)));
  return el("pre", "diff", lines.map(({ line, kind, number }) => el("span", { class: kind, "data-line": number }, show(line))));
}

/**
 * Draws a patch file by file.
 * @param {string} patch
 * @param {number} openLines files are folded once this many lines are open
 * @param {Show} [show]
 */
export function patchView(patch, openLines, show = asItIs) {
  return patch.split(/(?<=\n)(?=diff --git )/).map((text) => {
    const lines = classify(text);
    const total = (/** @type {string} */ kind) => lines.filter((line) => line.kind === kind).length;
    const isBinary = text.includes("\nGIT binary patch\n");
    const open = openLines === Infinity || (!isBinary && lines.length <= openLines);
    if (open) openLines -= lines.length;
    const counts = isBinary ? ["binary"] : [el("span", "plus", "+" + total("added")), " ", el("span", "minus", "−" + total("removed"))];
    return folded([el("span", "path", show(pathOf(text))), el("span", "counts", counts)], () => diffView(text, show), { open, class: "file-diff" });
  });
}

/** @param {string} text one file's part of a patch */
function pathOf(text) {
  const [header] = text.split("\n@@", 1);
  const named = /\n\+\+\+ "?b\/(.*?)"?\t?$/m.exec(header) ?? /\nrename to (.*)/.exec(header) ?? /^diff --git .* "?b\/(.*?)"?$/m.exec(header);
  return named?.[1] ?? "Other text";
}
