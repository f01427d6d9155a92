// Invitations: making, changing, renewing and revoking named keys.

import { choices, field, openForm } from "./dialog.js";
import { button, byID, el, setText, unseen } from "./dom.js";
import { facts, moment } from "./format.js";
import { keyedList } from "./list.js";
import { manage, redraw } from "./manage.js";
import { showLinks } from "./owner-links.js";

/** @typedef {{name: string, status?: string, room?: string, capabilities?: string[], expires_at?: string, rate_limit?: number, max_concurrency?: number, budgets?: string[]}} Key */

const drawList = keyedList(byID("key-list"), (/** @type {Key} */ key) => key.name, keyRow);

/** @type {string[]} */
let capabilities = [];

/**
 * @param {import("./owner.js").Status} status
 * @param {boolean} asked
 */
export async function drawKeys(status, asked) {
  capabilities = status.capabilities.map(({ name }) => name);
  drawList((await manage("GET", "keys")).keys, asked);
}

/** @param {Key} key */
function keyRow(key) {
  const about = el("span", "about");
  const route = "keys/" + encodeURIComponent(key.name);
  const named = (/** @type {string} */ label) => [label, unseen(" for " + key.name)];
  const change = () => grantForm(`The key of ${key.name}`, "Save", key, (grant) => manage("PATCH", route, grant));
  const renew = () => openForm(`A new link for ${key.name}?`, [el("p", {}, "The old link ends at once, with its unfinished runs. Their history stays.")], {
    label: "Make a new link",
    action: async () => showLinks({ [key.name]: (await manage("PATCH", route, { renew: true })).link }),
  });
  const revoke = () => openForm(`Revoke the key of ${key.name}?`, [el("p", {}, key.room ? "The role is kicked from its room." : "Their runs stop, and their results and conversations are deleted.")], {
    label: "Revoke", danger: true,
    action: () => manage("DELETE", route).then(() => redraw(true)),
  });
  return {
    element: el("li", { class: "row", "data-id": key.name }, el("span", "main", el("span", "title", key.name), about), el("span", "buttons",
      !key.room && [button(named("Change"), "quiet change", change), button(named("New link"), "quiet renew", renew)], button(named("Revoke"), "quiet danger revoke", revoke))),
    /** @param {Key} now */
    update(now) {
      const { status, room, capabilities: allowed, expires_at: expires, rate_limit: rate, max_concurrency: atOnce, budgets = [] } = (key = now);
      const ends = status === "expired" ? "expired" : expires ? `until ${moment(expires)}` : "no end";
      setText(about, facts(room ? "A role in a room" : allowed?.join(", ") ?? "All capabilities", ends, rate && `${rate} a minute`, atOnce && `${atOnce} at once`, ...budgets));
    },
  };
}

/**
 * @param {string} title
 * @param {string} label
 * @param {Key} key
 * @param {(grant: object) => Promise<unknown>} save
 */
function grantForm(title, label, key, save) {
  const name = el("input", { id: "grant-name", required: true, pattern: "\\w[\\w\\-]{0,63}", autocomplete: "off" });
  const allowed = choices("Capabilities (none ticked means all)", [...new Set([...capabilities, ...(key.capabilities ?? [])])]);
  const localTime = (/** @type {Date} */ at) => new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  const expires = el("input", { type: "datetime-local", value: key.expires_at && localTime(new Date(key.expires_at)) });
  const [rate, atOnce] = [key.rate_limit, key.max_concurrency].map((value) => el("input", { type: "number", min: 1, value, placeholder: "No limit" }));
  const budgets = el("input", { id: "grant-budgets", value: key.budgets?.join(", "), placeholder: "None", autocomplete: "off" });
  allowed.set(key.capabilities ?? []);
  openForm(title, [
    !key.name && field("Name", name, "Letters, digits, - and _"),
    (capabilities.length > 1 || !!key.capabilities) && allowed.element,
    field("Ends", expires, "Leave it empty for no end"),
    el("div", "fields", field("Runs a minute", rate), field("Runs at once", atOnce)),
    field("Budgets", budgets, "Such as runs=50/day, tokens=500k/week, usd=20/month"),
  ], {
    label,
    async action() {
      await save({
        name: key.name || name.value, capabilities: allowed.get(), expires_at: expires.value ? new Date(expires.value) : null,
        rate_limit: rate.valueAsNumber || 0, max_concurrency: atOnce.valueAsNumber || 0, budgets: budgets.value.split(",").map((one) => one.trim()).filter(Boolean),
      });
      redraw(true);
    },
  });
}

byID("invite").addEventListener("click", () => grantForm("Invite someone", "Make the link", { name: "" }, async (grant) => {
  const { name, link } = await manage("POST", "keys", grant);
  showLinks({ [name]: link });
}));
