// Copy buttons. They use execCommand, as plain HTTP has no navigator.clipboard.

import { button, el, unseen } from "./dom.js";

/**
 * @param {string} text
 * @param {string} what names it for screen readers
 */
export function copyButton(text, what) {
  const label = el("span", { "aria-live": "polite" }, "Copy");
  return button([label, unseen(" " + what)], "quiet copy", () => {
    label.textContent = copy(text, label) ? "Copied" : "Not allowed";
    setTimeout(() => (label.textContent = "Copy"), 2000);
  });
}

/**
 * A block of exact text under a title, with Copy.
 * @param {string} title
 * @param {string} text
 * @param {HTMLElement} [shown] how it looks, if not plain
 */
export function snippet(title, text, shown = el("pre", {}, text)) {
  return el("div", "snippet", el("div", "bar", el("span", {}, title), copyButton(text, title)), shown);
}

/**
 * @param {string} text
 * @param {HTMLElement} anything Safari copies only while something is selected
 */
function copy(text, anything) {
  const supply = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  getSelection()?.selectAllChildren(anything);
  document.addEventListener("copy", supply);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  getSelection()?.removeAllRanges();
  return copied;
}
