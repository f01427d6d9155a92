// Usage by day and caller, against budgets.

import { byID, drawnFrom, el, find, folded, setText } from "./dom.js";
import { amount, count, duration, facts, moment } from "./format.js";
import { keyedList } from "./list.js";
import { manage, offer, redraw } from "./manage.js";

/**
 * @typedef {{runs: number, failures: number, seconds: number, tokens: number | null, cost_usd: number | null, runs_without_cost: number}} Use
 * @typedef {Use & {name: string}} NamedUse
 * @typedef {{since: string, until: string, callers: NamedUse[], days: {day: string, callers: NamedUse[]}[]}} Report
 * @typedef {import("./about.js").Balance} Balance
 * @typedef {{kind: string, series: string[], days: {day: string, values: number[]}[], budget?: Balance}} Chart
 */

// The style sheet has a colour for each, and one for the rest.
const namedSeries = 5;
const measure = find(document, "#measure", HTMLSelectElement);
const caller = find(document, "#usage-caller", HTMLSelectElement);
const drawChart = drawnFrom(byID("chart"), chartView);
const drawCallers = keyedList(byID("callers"), (/** @type {NamedUse} */ use) => use.name, callerRow);
const drawBalances = keyedList(byID("balances"), (/** @type {Balance} */ b) => [b.key, b.capability, b.kind, b.period].join("/"), balanceRow);

byID("measures").addEventListener("input", () => redraw(true));

/**
 * @param {import("./owner.js").Status} status
 * @param {boolean} asked
 */
export async function drawUsage(status, asked) {
  /** @type {[Report, {balances: Balance[]}]} */
  const [report, { balances }] = await Promise.all([manage("GET", "usage?since=29d"), manage("GET", "budgets")]);
  offer(caller, report.callers.map(({ name }) => name));
  // A capability's budget is a line only where the chart has nothing but that capability.
  const applies = (/** @type {Balance} */ b) => (caller.value ? b.key === caller.value : !b.key && status.capabilities.length === 1);
  const budget = balances.find((b) => b.kind === measure.value && b.period === "day" && applies(b));
  drawChart({ ...chartOf(report, measure.value, caller.value), budget: budget && { ...budget, used: 0, remaining: 0 } });
  drawBalances(balances, asked);
  drawCallers(report.callers, asked);
}

/**
 * @param {Report} report
 * @param {string} kind
 * @param {string} only a caller's name, or nothing for all
 * @returns {Chart}
 */
function chartOf({ since, until, callers, days }, kind, only) {
  const valueOf = (/** @type {Use} */ use) => (kind === "runs" ? use.runs : kind === "tokens" ? use.tokens : use.cost_usd) ?? 0;
  const names = callers.filter((use) => valueOf(use) && (!only || use.name === only)).sort((a, b) => valueOf(b) - valueOf(a)).map(({ name }) => name);
  const series = names.length > namedSeries + 1 ? [...names.slice(0, namedSeries), "all others"] : names;
  const all = [];
  for (let time = Date.parse(since); time <= Date.parse(until); time += 86_400_000) {
    const day = new Date(time).toISOString().slice(0, 10);
    const values = series.map(() => 0);
    for (const use of days.find((listed) => listed.day === day)?.callers ?? []) {
      if (names.includes(use.name)) values[Math.min(namedSeries, names.indexOf(use.name))] += valueOf(use);
    }
    all.push({ day, values });
  }
  return { kind, series, days: all };
}

/** @param {Chart} chart */
function chartView({ kind, series, days, budget }) {
  if (!series.length) return [el("p", "note", kind === "runs" ? "Nothing has run in this time." : "No run in this time has reported that.")];
  const total = (/** @type {number[]} */ values) => values.reduce((sum, value) => sum + value, 0);
  const top = Math.max(budget?.limit ?? 0, ...days.map(({ values }) => total(values)));
  const sized = (/** @type {HTMLElement} */ element, /** @type {number} */ value) => {
    element.style.height = (100 * value) / top + "%";
    return element;
  };
  const date = (/** @type {string} */ day) => new Date(day).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
  const parts = (/** @type {number[]} */ values) => values.map((value, i) => value && `${series[i]}: ${amount(value, kind)}`);
  const bars = days.map(({ day, values }) => el("div", { class: "day", title: facts(date(day), ...parts(values)) }, values.map((value, i) => value > 0 && sized(el("div", "series-" + i), value))));
  return [
    el("p", "axis", el("span", {}, amount(top, kind)), budget && el("span", "error", `Dashed line: the budget of ${amount(budget.limit, kind)} a day`)),
    el("div", { class: "bars", role: "img", "aria-label": "Use on each day, by caller. The figures follow." }, bars, budget && sized(el("div", "budget"), budget.limit)),
    el("p", "axis", [days[0], days[days.length >> 1], days[days.length - 1]].map(({ day }) => el("span", {}, date(day)))),
    el("ul", "legend", series.map((name, i) => el("li", {}, el("span", "series-" + i), name))),
    folded("The figures", () => el("ul", "plain", days.filter(({ values }) => total(values)).map(({ day, values }) => el("li", {}, facts(date(day), ...parts(values)))))),
  ];
}

/** @param {NamedUse} first */
function callerRow({ name }) {
  const about = el("span", "about");
  return {
    element: el("li", "row", el("span", "main", el("span", "title", name), about)),
    /** @param {Use} use */
    update({ runs, failures, seconds, tokens, cost_usd: cost, runs_without_cost: unknown }) {
      const costs = cost === null ? "cost unknown" : amount(cost, "usd") + (unknown ? `, and ${count(unknown, "run")} of unknown cost` : "");
      setText(about, facts(count(runs, "run"), failures && `${failures} failed`, duration(seconds), tokens !== null && amount(tokens, "tokens"), costs));
    },
  };
}

/** @param {Balance} first */
function balanceRow({ key, capability }) {
  const [about, meter] = [el("span", "about"), el("progress", { "aria-label": "Used" })];
  return {
    element: el("li", "row", el("span", "main", el("span", "title", key ?? `${capability}, for all callers`), about), meter),
    /** @param {Balance} balance */
    update({ kind, period, used, limit, remaining, renews_at: renews }) {
      setText(about, facts(`${kind === "usd" ? amount(used, kind) : used.toLocaleString()} of ${amount(limit, kind)} a ${period}`, `renews ${moment(renews)}`));
      Object.assign(meter, { max: limit, value: used, className: remaining ? "" : "spent" });
    },
  };
}
