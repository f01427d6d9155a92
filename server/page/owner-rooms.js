// The list of rooms, and the form for a new one.

import { field, openForm } from "./dialog.js";
import { byID, el, setText } from "./dom.js";
import { facts } from "./format.js";
import { keyedList } from "./list.js";
import { manage, redraw } from "./manage.js";
import { showLinks } from "./owner-links.js";

/** @typedef {{name: string, status: string, task: string, roles: string[]}} Room */

const drawList = keyedList(byID("room-list"), (/** @type {Room} */ room) => room.name, ({ name }) => {
  const [about, state] = [el("span", "about"), el("span", "pill")];
  return {
    element: el("li", {}, el("a", { class: "row", href: "room?name=" + encodeURIComponent(name) }, el("span", "main", el("span", "title", name), about), state)),
    update({ status, task, roles }) {
      setText(about, facts(roles.join(", "), task));
      setText(state, status);
    },
  };
});

/**
 * @param {import("./owner.js").Status} _
 * @param {boolean} asked
 */
export async function drawRooms(_, asked) {
  drawList((await manage("POST", "rooms/list")).rooms, asked);
}

byID("create-room").addEventListener("click", () => {
  const [name, roles] = ["room-name", "room-roles"].map((id) => el("input", { id, required: true, autocomplete: "off" }));
  const task = el("textarea", { id: "room-task", required: true, rows: 3, dir: "auto" });
  openForm("Create a room", [field("Name", name, "Letters, digits, - and _"), field("Roles", roles, "One for each agent, such as API, WEB"), field("Task", task)], {
    label: "Create it",
    async action() {
      showLinks((await manage("POST", "rooms/create", { room: name.value.trim(), text: task.value, setup: { roles: roles.value.split(/[\s,]+/).filter(Boolean) } })).links);
      redraw(true);
    },
  });
});
