// What the relay says of itself and of this key: whose it is, its limits, a pause, and what is left of a budget.

import { callJSON, callWithoutKey } from "./api.js";
import { byID, drawnFrom, el, setText } from "./dom.js";
import { amount, duration, facts, moment, size } from "./format.js";

/**
 * @typedef {object} Card
 * @property {string[]} features
 * @property {{name: string}} [agent]
 * @property {boolean} [read_only]
 * @property {import("./params.js").Schema} [params]
 * @property {{execution_timeout_seconds: number, max_request_bytes: number, max_output_bytes: number, max_file_bytes?: number, max_files?: number}} limits
 *
 * @typedef {{key?: string, capability?: string, kind: string, period: string, limit: number, used: number, remaining: number, renews_at: string}} Balance
 * @typedef {{message?: string, until?: string}} Pause
 * @typedef {{name?: string, expires_at?: string, balances?: Balance[], paused?: Pause}} Identity
 */

/** @type {{card?: Card, identity?: Identity}} */
export const relay = {};

const drawBalances = drawnFrom(byID("budgets"), (/** @type {Balance[]} */ balances) => balances.map(balanceView));

export async function refreshCard() {
  /** @type {Card} */
  const card = await (await callWithoutKey(".well-known/agent-card.json")).json();
  const { execution_timeout_seconds: time, max_request_bytes: request, max_output_bytes: output } = card.limits;
  relay.card = card;
  setText(byID("limits"), `Limits: ${duration(time)}, ${size(request)} in, ${size(output)} out`);
  setText(byID("traits"), facts(
    card.agent && `The agent ${card.agent.name}`,
    card.read_only && "Read-only",
    card.features.includes("worktree") && "Works in a private checkout",
    card.features.includes("approval") && "Each request needs approval",
  ));
}

export async function refreshIdentity() {
  /** @type {Identity} */
  const identity = await callJSON("v1/whoami");
  const { name, expires_at: expires, balances = [], paused } = (relay.identity = identity);
  setText(byID("identity"), name ? facts(`Signed in as ${name}`, expires && `until ${moment(expires)}`) : "Using the shared key");
  setText(byID("paused"), paused ? `Paused${paused.until ? " until " + moment(paused.until) : ""}${paused.message ? ": " + paused.message : ""}` : "");
  drawBalances(balances);
}

/** @param {Balance} balance */
function balanceView({ kind, period, remaining, limit, capability, renews_at: renews }) {
  const left = `${kind === "usd" ? amount(remaining, kind) : remaining.toLocaleString()} of ${amount(limit, kind)} left ${period === "day" ? "today" : "this " + period}`;
  return el("span", remaining ? "" : "error", left, capability && ", shared by all", !remaining && `; renews ${moment(renews)}`);
}
