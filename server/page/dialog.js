// Dialogs, and the forms in them.

import { failureOf } from "./api.js";
import { button, el, find, oneAtATime } from "./dom.js";
import { sentence } from "./format.js";
import { randomID } from "./session.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {string} title
 * @param {...(Child | Child[])} content
 */
export function openDialog(title, ...content) {
  const opener = document.activeElement;
  const heading = el("h2", { id: randomID(), dir: "auto" }, title);
  const dialog = el("dialog", { "aria-labelledby": heading.id }, ...content);
  dialog.prepend(el("div", "top", heading, button("Close", "quiet close", () => dialog.close())));
  dialog.addEventListener("close", () => {
    dialog.remove();
    if (!opener?.isConnected && !document.querySelector("dialog")) find(document, "main", HTMLElement).focus({ preventScroll: true });
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before an action. The dialog stays, with the reason, if that fails.
 * @param {string} title
 * @param {Child[]} content
 * @param {{label: string, danger?: boolean, action: () => Promise<unknown>}} confirmation
 */
export function openForm(title, content, { label, danger, action }) {
  const problem = el("p", { class: "error", role: "alert" });
  const form = el("form", "stack", content, el("div", "buttons", el("button", danger ? "primary danger" : "primary", label)), problem);
  const dialog = openDialog(title, form);
  dialog.classList.add("small");
  /** @type {HTMLElement | null} */ (form.querySelector("input, textarea, select"))?.focus();
  oneAtATime(form, "submit", async () => {
    try {
      await action();
      dialog.close();
    } catch (thrown) {
      problem.textContent = sentence(failureOf(thrown).message);
    }
  });
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [help]
 */
export function field(label, control, help) {
  control.id ||= randomID();
  if (help) control.setAttribute("aria-describedby", control.id + "-help");
  return el("div", "field", el("label", { for: control.id }, label), control, help && el("p", { class: "help", id: control.id + "-help" }, help));
}

/**
 * A group of boxes to tick.
 * @param {string} label
 * @param {string[]} options
 */
export function choices(label, options) {
  const boxes = options.map((value) => el("input", { type: "checkbox", value }));
  return {
    element: el("fieldset", "field", el("legend", {}, label), boxes.map((box) => el("label", "check", box, box.value))),
    get: () => boxes.filter((box) => box.checked).map((box) => box.value),
    set: (/** @type {string[]} */ values) => boxes.forEach((box) => (box.checked = values.includes(box.value))),
  };
}
