// Draws a command's output as a terminal would: with its colours, and only the last state of a line that it rewrote.

import { el } from "./dom.js";

const hasCodes = /[\0-\x08\x0b-\x1f\x7f]/;
// A control sequence, a command to the terminal such as a link or title, any other escape, one control character, or text.
const pieces = /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b[\]P_^][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]|([\0-\x08\n-\x1f\x7f])|([^\0-\x08\n-\x1f\x7f]+)/g;
// Past this, a move to the right is not that of a progress bar.
const maxColumn = 500;

/** @typedef {{characters: string[], styles: string[]}} Line a style is a list of classes */

/**
 * @param {string} output
 * @returns {(Node | string)[]}
 */
export function terminalText(output) {
  if (!hasCodes.test(output)) return [output];
  /** @type {Line[]} */
  const lines = [];
  /** @type {Record<string, string>} */
  const pen = {};
  let [row, column, style] = [0, 0, ""];
  for (const [, parameters, command, control, text] of output.matchAll(pieces)) {
    const line = (lines[row] ??= { characters: [], styles: [] });
    const number = parseInt(parameters) || 0;
    for (const character of text ?? "") [line.characters[column], line.styles[column++]] = [character, style];
    if (control === "\n") [row, column] = [row + 1, 0];
    else if (control === "\r") column = 0;
    else if (control === "\b" || command === "D") column = Math.max(0, column - (number || 1));
    else if (command === "C") column = Math.max(column, Math.min(maxColumn, column + (number || 1)));
    else if (command === "G") column = Math.min(maxColumn, (number || 1) - 1);
    else if (command === "A" || command === "F") [row, column] = [Math.max(0, row - (number || 1)), command === "F" ? 0 : column];
    else if (command === "B") row = Math.min(lines.length, row + (number || 1));
    else if (command === "K" && number === 1) line.characters.fill(" ", 0, column + 1);
    else if (command === "K" || command === "J") line.characters.length = number === 2 ? 0 : Math.min(column, line.characters.length);
    else if (command === "m") style = restyle(pen, parameters.split(";").map((code) => parseInt(code) || 0));
  }
  return draw(lines);
}

/**
 * Only the eight named colours are kept, as the style sheet can make those readable in light and dark.
 * @param {Record<string, string>} pen
 * @param {number[]} codes
 */
function restyle(pen, codes) {
  for (let i = 0; i < codes.length; i++) {
    const code = codes[i];
    if (code === 0) for (const part in pen) pen[part] = "";
    else if (code === 1 || code === 22) pen.weight = code === 1 ? "bold" : "";
    else if (code === 3 || code === 23) pen.slant = code === 3 ? "italic" : "";
    else if (code === 4 || code === 24) pen.line = code === 4 ? "underline" : "";
    else if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) pen.colour = "ansi-" + (code % 10);
    else if (code === 39) pen.colour = "";
    else if (code === 38 || code === 48) {
      if (code === 38) pen.colour = codes[i + 1] === 5 && codes[i + 2] < 16 ? "ansi-" + (codes[i + 2] % 8) : "";
      i += codes[i + 1] === 5 ? 2 : 4;
    }
  }
  return Object.values(pen).join(" ").trim();
}

/** @param {Line[]} lines */
function draw(lines) {
  const spans = [{ style: "", text: "" }];
  lines.forEach(({ characters, styles }, row) => {
    if (row > 0) spans[spans.length - 1].text += "\n";
    for (let column = 0; column < characters.length; column++) {
      const style = styles[column] ?? "";
      if (style !== spans[spans.length - 1].style) spans.push({ style, text: "" });
      spans[spans.length - 1].text += characters[column] ?? " ";
    }
  });
  return spans.map(({ style, text }) => (style ? el("span", style, text) : text));
}
