// Shows the characters that a reader would miss and a program would not.

import { el } from "./dom.js";

const invisible = /((?![\n\t]|\r\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]+)/u;

/**
 * @param {string} text
 * @returns {(Node | string)[]}
 */
export function visible(text) {
  return text.split(invisible).map((piece, place) => (place % 2 === 0 ? piece
    : el("mark", { title: "Invisible characters" }, Array.from(piece, codeOf).join(" "))));
}

/** @param {string} character */
function codeOf(character) {
  return "U+" + (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
}
