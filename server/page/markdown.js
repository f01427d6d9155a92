// Draws Markdown from the parser's tokens. No text is ever treated as HTML.

import { lexer } from "./marked.js";

/**
 * @typedef {object} Token
 * @property {string} type
 * @property {string} raw
 * @property {string} text
 * @property {Token[]} [tokens]
 * @property {Token[]} items
 * @property {Token[]} header
 * @property {Token[][]} rows
 * @property {string} href
 * @property {number} depth
 * @property {boolean} ordered
 * @property {number} start
 */

// The parser can take quadratic time on odd input.
const maxLength = 64_000;
const signsOfMarkdown = /^ {0,3}(#{1,6} |```|[-*] |1\. |> |\|[ :]*-{3})|\*\*\w|`[^`\n]{1,200}`|\]\(\S/m;

/** @type {Record<string, string | undefined>} */
const plainTags = { paragraph: "p", blockquote: "blockquote", list_item: "li", strong: "strong", em: "em", del: "del", codespan: "code" };

/**
 * @param {string} text
 * @returns {(Node | string)[] | undefined} undefined for text that reads better raw
 */
export function renderMarkdown(text) {
  if (text.length > maxLength || !signsOfMarkdown.test(text)) return undefined;
  try {
    return /** @type {Token[]} */ (/** @type {unknown} */ (lexer(text, { gfm: true, breaks: true }))).flatMap(draw);
  } catch {
    return undefined; // nested too deeply
  }
}

/**
 * @param {Token} token
 * @returns {(Node | string)[]}
 */
function draw(token) {
  const tag = plainTags[token.type];
  if (tag) return [element(tag, content(token))];
  switch (token.type) {
    case "space":
      return [];
    case "text":
    case "escape":
      return content(token);
    case "br":
    case "hr":
      return [element(token.type, [])];
    case "heading":
      return [element("h" + Math.min(6, token.depth + 3), content(token))];
    case "code":
      return [element("pre", [token.text])];
    case "list": {
      const list = element(token.ordered ? "ol" : "ul", token.items.flatMap(draw));
      if (list instanceof HTMLOListElement) list.start = token.start;
      return [list];
    }
    case "table":
      return [element("table", [row("th", token.header), ...token.rows.map((cells) => row("td", cells))])];
    case "link":
    case "image":
      return [link(token)];
    default:
      return [token.raw];
  }
}

/** @param {Token} token */
function content(token) {
  return token.tokens ? token.tokens.flatMap(draw) : [token.text];
}

/**
 * An image becomes a link too, as loading it would tell its host about the reader.
 * @param {Token} token
 */
function link(token) {
  if (!/^(https?:\/\/|mailto:)/i.test(token.href)) return token.raw;
  const anchor = element("a", token.type === "image" ? [`[image: ${token.text || token.href}]`] : content(token));
  return Object.assign(anchor, { href: token.href, title: token.href, target: "_blank", rel: "noopener noreferrer" });
}

/**
 * @param {string} tag
 * @param {Token[]} cells
 */
function row(tag, cells) {
  return element("tr", cells.map((cell) => element(tag, content(cell))));
}

/**
 * @param {string} tag
 * @param {(Node | string)[]} children
 */
function element(tag, children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}
