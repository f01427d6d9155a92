// What the owner's pages share: their calls, and tables that keep up to date.

import { call, failureOf } from "./api.js";
import { find } from "./dom.js";
import { sentence } from "./format.js";

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string[]} cells
 * @property {number} [text] the cell that may wrap
 * @property {string} [look]
 * @property {Record<string, () => Promise<unknown>>} [buttons] by label
 */

const problem = find(document, "#problem", HTMLElement);
let refresh = async () => {};

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export async function manage(method, path, body) {
  return (await call("owner/v1/" + path, { method, body: body && JSON.stringify(body) })).json();
}

/**
 * @param {unknown} thrown
 * @param {string} source
 */
function showProblem(thrown, source) {
  const { code, message, hint = "" } = failureOf(thrown);
  const stale = code === "UNAUTHORIZED" || code === "CONNECTION_ERROR";
  problem.textContent = stale ? "This link does not open a running relay. Run relay status for the current one." : `${sentence(message)} ${sentence(hint)}`;
  problem.dataset.source = source;
  problem.hidden = false;
}

/**
 * Does what the person asked for, and shows its effect or its failure.
 * @param {() => Promise<unknown>} action
 */
export async function act(action) {
  try {
    await action();
    problem.hidden = true;
    await refresh();
  } catch (thrown) {
    showProblem(thrown, "action");
  }
}

/** @param {() => Promise<void>} draw is called every second, until the key is refused */
export async function keepDrawing(draw) {
  refresh = draw;
  for (;;) {
    try {
      await draw();
      if (problem.dataset.source === "drawing") problem.hidden = true;
    } catch (thrown) {
      showProblem(thrown, "drawing");
      if (failureOf(thrown).code === "UNAUTHORIZED") return;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/**
 * Changes only what differs, so that focus, selection and a click in progress survive.
 * @param {string} selector
 * @param {Row[]} rows
 */
export function fillTable(selector, rows) {
  const body = find(document, selector, HTMLTableSectionElement);
  const wanted = new Set(rows.map(identity));
  for (const old of [...body.rows]) if (!wanted.has(old.dataset.id ?? "")) old.remove();
  const existing = new Map([...body.rows].map((element) => [element.dataset.id, element]));
  rows.forEach((row, place) => {
    const element = existing.get(identity(row)) ?? newRow(row);
    if (body.rows[place] !== element) body.insertBefore(element, body.rows[place] ?? null);
    element.className = row.look ?? "";
    row.cells.forEach((text, i) => element.cells[i].textContent === text || (element.cells[i].textContent = text));
  });
}

/** @param {Row} row */
function identity(row) {
  return [row.id, ...Object.keys(row.buttons ?? {})].join(" ");
}

/** @param {Row} row */
function newRow(row) {
  const element = document.createElement("tr");
  element.dataset.id = identity(row);
  row.cells.forEach((_, i) => element.insertCell().classList.toggle("text", i === row.text));
  if (!row.buttons) return element;
  const cell = Object.assign(element.insertCell(), { className: "buttons" });
  for (const [label, action] of Object.entries(row.buttons)) {
    const button = Object.assign(document.createElement("button"), { textContent: label, className: "quiet " + label.toLowerCase().replaceAll(" ", "-") });
    button.addEventListener("click", () => act(action));
    cell.append(button);
  }
  return element;
}
