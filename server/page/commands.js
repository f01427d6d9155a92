// The commands that do the same from a shell.

import { snippet } from "./copy.js";
import { openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { base, callerID } from "./session.js";

const { name = "", pin } = document.body.dataset;
const target = "--target " + quote(base.slice(0, -1) + (pin ? "/#pin=" + pin : ""));

/**
 * Makes text one word to a POSIX shell.
 * @param {string} text
 */
function quote(text) {
  return /^[\w./:=-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** @param {Record<string, string>} [params] the values in the form, each as JSON */
export function showCommands(params) {
  const example = "your request";
  const pairs = Object.entries(params ?? {});
  // With "=", a name that starts with a dash is not taken for a flag.
  const ask = [`relay ask ${target}`, `--expect-agent=${quote(name)}`];
  ask.push(...pairs.map(([key, value]) => "-p " + quote(`${key}=${value.startsWith('"') ? JSON.parse(value) : value}`)), ...(pairs.length ? [] : [quote(example)]));
  const curl = [`curl ${quote(base + "v1/invoke")}`, `-H "Authorization: Bearer $RELAY_ACCESS_KEY"`];
  if (pin) curl.push("-k --pinnedpubkey " + quote("sha256//" + btoa(pin.replace(/../g, (hex) => String.fromCharCode(parseInt(hex, 16))))));
  curl.push("-d " + quote(params ? `{"params":{${pairs.map(([key, value]) => `"${key}":${value}`)}}}` : JSON.stringify({ input: example })));
  openDialog("Call it from a terminal", el("div", "stack",
    el("p", {}, "Both commands take the key from the environment variable ", el("code", {}, "RELAY_ACCESS_KEY"), "."),
    Object.entries({ ask, curl }).map(([id, lines]) => {
      const line = lines.join(" \\\n  ");
      return snippet(id === "ask" ? "relay" : id, line, el("pre", { id: id + "-line" }, line));
    })));
}

/**
 * @param {string} runID
 * @param {boolean} keyIsNamed
 */
export function applyCommand(runID, keyIsNamed) {
  return [`relay result ${runID} --apply`, target, ...(keyIsNamed ? [] : ["--caller-id " + callerID()])].join(" \\\n  ");
}
