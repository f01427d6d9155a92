// The commands that call this relay from a shell.

import { copyOnClick } from "./copy.js";
import { find } from "./dom.js";
import { base } from "./session.js";

const example = "your request";

/** @param {string} name the capability's name */
export function showCommands(name) {
  // With "=", a name that starts with a dash is not taken for a flag.
  const ask = [
    `relay ask --target ${quote(base.slice(0, -1))}`,
    `--expect-agent=${quote(name)} ${quote(example)}`,
  ];
  const curl = [
    `curl ${quote(base + "v1/invoke")}`,
    `-H "Authorization: Bearer $RELAY_ACCESS_KEY"`,
    `-d ${quote(JSON.stringify({ input: example }))}`,
  ];
  for (const [id, lines] of Object.entries({ ask, curl })) {
    const block = find(document, `#${id}-line`, HTMLElement);
    block.textContent = lines.join(" \\\n  ");
    copyOnClick(find(document, `#copy-${id}`, HTMLButtonElement), block);
  }
  find(document, "#terminal", HTMLElement).hidden = false;
}

/**
 * Makes text one word to a POSIX shell.
 * @param {string} text
 */
function quote(text) {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
