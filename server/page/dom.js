// Finds and makes elements. Text only ever becomes text.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(root, selector, type) {
  const element = root.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`${selector} is not a ${type.name}`);
  return element;
}

/** @param {string} id */
export function byID(id) {
  return find(document, "#" + id, HTMLElement);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | number | boolean | undefined>} [attributes] or only its classes
 * @param {...(Child | Child[])} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
}

/**
 * Leaves text that is the same alone, so that a selection in it survives.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Returns a function that fills an element, but only when what it is drawn from has changed.
 * @template T
 * @param {Element} element
 * @param {(value: T) => Child[]} draw
 */
export function drawnFrom(element, draw) {
  let drawn = "";
  return (/** @type {T} */ value) => {
    if (drawn !== (drawn = JSON.stringify([value]))) fill(element, draw(value));
  };
}

/**
 * Not "disabled", which would drop the keyboard's focus.
 * @param {Element} control
 * @param {boolean} disabled
 */
export function disable(control, disabled) {
  control.setAttribute("aria-disabled", String(disabled));
}

// The second click of a double click can land on a button that the first one put there.
addEventListener("click", (event) => {
  const control = event.target instanceof Element && event.target.closest("button");
  if (!control || (event.detail < 2 && control.getAttribute("aria-disabled") !== "true")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

/**
 * Handles an event, and ignores it while the handler of the last one is still at work.
 * @param {Element} element
 * @param {"click" | "submit"} type
 * @param {() => unknown} handle
 */
export function oneAtATime(element, type, handle) {
  let working = false;
  element.addEventListener(type, async (event) => {
    event.preventDefault();
    if (working) return;
    working = true;
    try {
      await handle();
    } finally {
      working = false;
    }
  });
}

/**
 * @param {Child | Child[]} label
 * @param {string} classes
 * @param {() => unknown} action
 */
export function button(label, classes, action) {
  const element = el("button", { type: "button", class: classes }, label);
  oneAtATime(element, "click", action);
  return element;
}

/** @param {string} text is only for screen readers */
export function unseen(text) {
  return el("span", "unseen", text);
}

/**
 * A part that folds, and is drawn when it is first open.
 * @param {Child | Child[]} summary
 * @param {() => Child | Child[]} draw
 * @param {{open?: boolean, class?: string}} [attributes]
 */
export function folded(summary, draw, attributes = {}) {
  const content = el("div");
  const details = el("details", attributes, el("summary", {}, summary), content);
  const unfold = () => details.open && !content.firstChild && fill(content, draw());
  details.addEventListener("toggle", unfold);
  unfold();
  return details;
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
