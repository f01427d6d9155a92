// Draws the tree that the relay makes of Markdown. No text is ever treated as HTML.

import { callJSON } from "./api.js";
import { snippet } from "./copy.js";
import { diffView } from "./diff.js";
import { el } from "./dom.js";

/** @typedef {{tag?: string, text?: string, children?: Tree[], href?: string, language?: string, start?: number, align?: string, checked?: boolean}} Tree */

const plainTags = /** @type {const} */ (["div", "p", "br", "hr", "blockquote", "em", "strong", "del", "code", "ul", "thead", "tbody", "tr"]);

/** @type {Promise<unknown>} */
let latest = Promise.resolve();

/**
 * Texts go one at a time, which is the caller's share.
 * @param {string} text
 * @returns {Promise<HTMLElement | undefined>} undefined if it is too long or complex, or the relay is away
 */
export async function markdownView(text) {
  const parsed = latest.then(() => callJSON("page/markdown", { method: "POST", body: text })).catch(() => undefined);
  latest = parsed;
  const tree = await parsed;
  return tree && el("div", { class: "markdown", dir: "auto" }, tree.children?.map(draw));
}

/**
 * @param {Tree} node
 * @returns {Node | string}
 */
function draw({ tag = "", text = "", children = [], href, language, start, align, checked }) {
  const content = [text, ...children.map(draw)];
  const plain = plainTags.find((known) => known === tag);
  if (plain) return el(plain, {}, content);
  // Under the page's own headings, whatever level the text starts at.
  if (/^h[1-6]$/.test(tag)) return el("h3", "level-" + tag[1], content);
  switch (tag) {
    case "a":
      return el("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, content);
    case "pre":
      return snippet(language || "text", text, language === "diff" || language === "patch" ? diffView(text) : undefined);
    case "ol":
      return el("ol", { start }, content);
    case "li":
      if (checked === undefined) return el("li", {}, content);
      return el("li", "task", el("input", { type: "checkbox", disabled: true, checked, "aria-label": checked ? "Done" : "To do" }), content);
    case "table":
      return el("div", { class: "wide", tabindex: 0 }, el("table", {}, content));
    case "th":
    case "td":
      return el(tag, "align-" + align, content);
    default:
      return text;
  }
}
