// The form for a capability's parameters.

import { choices, field } from "./dialog.js";
import { el, fill, setText } from "./dom.js";
import { facts } from "./format.js";

/**
 * @typedef {{type: string, items?: Param, title?: string, description?: string, enum?: unknown[], default?: unknown, minimum?: number, maximum?: number}} Param
 * @typedef {{properties: Record<string, Param>, required?: string[]}} Schema
 * @typedef {Record<string, string[]>} Entries what is in the form, as text: one item, or a list's
 */

const numberPatterns = { integer: /^-?(0|[1-9]\d*)$/, number: /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i };

/**
 * @param {object} values
 * @returns {Entries}
 */
export function entriesOf(values) {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, [value ?? []].flat().map(String)]));
}

/**
 * @param {HTMLElement} container
 * @param {Schema} schema
 */
export function paramsForm(container, { properties, required = [] }) {
  const fields = Object.entries(properties).map(([name, param]) => ({ name, ...paramField(name, param, required.includes(name)) }));
  const defaults = entriesOf(Object.fromEntries(Object.entries(properties).map(([name, param]) => [name, param.default])));
  fill(container, fields.map(({ element }) => element));
  return {
    /** @returns {Entries} */
    get: () => Object.fromEntries(fields.map(({ name, get }) => [name, get()])),
    set: (/** @type {Entries} */ entries = {}) => fields.forEach(({ name, set }) => set(Object.hasOwn(entries, name) ? entries[name] : defaults[name])),
    /** Each value as JSON, in which no number has been rounded. */
    values: () => Object.fromEntries(fields.map(({ name, json }) => [name, json()]).filter(([, value]) => value)),
    /** Marks what is missing or is no number. The relay checks the rest. */
    check: () => [...fields].reverse().map(({ check }) => check()).every(Boolean),
    /** @param {import("./api.js").Failure} failure */
    showError: ({ param, message }) => fields.find(({ name }) => name === param)?.showError(message) ?? false,
  };
}

/**
 * @param {string} name
 * @param {Param} param
 * @param {boolean} required
 */
function paramField(name, param, required) {
  const single = param.items ?? param;
  const pattern = single.type === "integer" || single.type === "number" ? numberPatterns[single.type] : undefined;
  const { element, control, get, set } = controlFor((param.title ?? name) + (required || param.default !== undefined ? "" : " (optional)"), param, required);
  const error = el("p", { class: "error", id: `param-${name}-error` });
  element.append(error);
  element.dataset.param = name;
  control.setAttribute("aria-describedby", [control.getAttribute("aria-describedby"), error.id].join(" ").trim());

  const showError = (/** @type {string} */ message) => {
    setText(error, message.replace(/^the /, "The "));
    control.setAttribute("aria-invalid", String(!!message));
    if (message) control.focus();
    return true;
  };
  element.addEventListener("input", () => showError(""));
  const json = () => {
    const items = get().map((text) => (single.type === "string" ? JSON.stringify(text) : text.trim()));
    return param.items && (items.length || required || param.default !== undefined) ? `[${items}]` : items[0] ?? "";
  };
  const check = () => {
    const wanted = pattern ?? (single.type === "boolean" ? /^(true|false)$/ : /^/);
    const kind = { integer: "a whole number, such as 4", number: "a number, such as 2.5", boolean: "true or false" }[single.type];
    const problem = required && !json() ? "This is needed." : get().every((text) => wanted.test(text.trim())) ? "" : `Enter ${kind}.`;
    return showError(problem) && !problem;
  };
  return { element, get, set, json, check, showError };
}

/**
 * @param {string} label
 * @param {Param} param
 * @param {boolean} required
 */
function controlFor(label, param, required) {
  const { type, enum: allowed, minimum, maximum } = param.items ?? param;
  const help = facts(param.description, minimum !== undefined && `at least ${minimum}`, maximum !== undefined && `at most ${maximum}`, param.items && !allowed && "one on each line");
  if (param.items && allowed) {
    const group = choices(label, allowed.map(String));
    if (help) group.element.append(el("p", "help", help));
    return { ...group, control: group.element.querySelector("input") ?? group.element };
  }
  const options = param.items ? undefined : allowed?.map((value) => new Option(String(value))) ?? (type === "boolean" ? [new Option("Yes", "true"), new Option("No", "false")] : undefined);
  const control = options
    ? el("select", {}, param.default === undefined && new Option(required ? "Choose…" : "None", ""), options)
    : el(param.items ? "textarea" : "input", { rows: param.items && 2, autocomplete: "off", inputmode: type !== "string" && (minimum ?? -1) >= 0 && "decimal" });
  control.setAttribute("aria-required", String(required));
  return {
    element: field(label, control, help),
    control,
    get: () => control.value.split("\n").filter((text) => (type === "string" && !param.items ? text : text.trim())),
    set: (/** @type {string[]} */ texts) => void (control.value = texts.join("\n")),
  };
}
