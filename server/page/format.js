// Numbers, times and messages as a person reads them.

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds > 0 && seconds < 0.1) return `${Math.ceil(seconds * 1000)} ms`;
  if (seconds < 60) return `${Math.max(0, seconds < 10 ? Math.round(seconds * 10) / 10 : Math.floor(seconds))} s`;
  const parts = [
    [Math.floor(seconds / 3600), "h"],
    [Math.floor(seconds / 60) % 60, "min"],
    [Math.floor(seconds) % 60, "s"],
  ];
  return parts.filter(([count]) => count).flat().join(" ");
}

/**
 * @param {string} from
 * @param {string} [to] now, in whole seconds, if it is left out
 */
export function between(from, to) {
  const seconds = ((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000;
  return duration(to ? seconds : Math.floor(seconds));
}

/**
 * Gives the day too, unless it is today.
 * @param {string} time
 */
export function moment(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString(undefined, { hour: "numeric", minute: "2-digit", ...(!isToday && { year, month: "short", day: "numeric" }) });
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1024) return count(bytes, "byte");
  const [number, unit] = bytes < 1024 ** 2 ? [bytes / 1024, "KiB"] : [bytes / 1024 ** 2, "MiB"];
  // Rounded down, so that a limit is never overstated.
  return `${Math.floor(number * 10) / 10} ${unit}`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * @param {number} number
 * @param {string} kind that of a budget: runs, tokens or usd
 */
export function amount(number, kind) {
  return kind === "usd" ? "$" + number.toFixed(number > 0 && number < 0.01 ? 4 : 2) : count(number, kind.slice(0, -1));
}

/** @param {import("./runs.js").Usage} [usage] */
export function spent(usage) {
  return usage ? facts(amount(usage.input_tokens + usage.output_tokens, "tokens"), usage.cost_usd && amount(usage.cost_usd, "usd")) : "";
}

/** @param {...unknown} parts those that are falsy are left out */
export function facts(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/**
 * The relay words its errors for a terminal: in lower case, with flags in brackets and times in UTC.
 * @param {string} text
 */
export function sentence(text) {
  return text
    .replace(/ \(--[^)]*\)/g, "")
    .replace(/\d{4}-\d\d-\d\dT[\d:]{8}(Z|[+-][\d:]{5})/g, moment)
    .replace(/^[a-z]/, (letter) => letter.toUpperCase())
    .replace(/[^.!?]$/, "$&.");
}
