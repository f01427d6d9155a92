// Shows links that have just been made.

import { snippet } from "./copy.js";
import { openDialog } from "./dialog.js";
import { el } from "./dom.js";

/** @param {Record<string, string>} links by who they are for */
export function showLinks(links) {
  const all = Object.entries(links).sort();
  openDialog(all.length > 1 ? "Send each link privately" : "Send this link privately", el("div", "stack links",
    el("p", {}, "A link is a secret, and is shown only this once."),
    all.map(([name, link]) => snippet("For " + name, link))));
}
