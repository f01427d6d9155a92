// The form for the key, which is there only until a key works.

import { refreshIdentity } from "./about.js";
import { failureOf } from "./api.js";
import { byID, find, oneAtATime, setText } from "./dom.js";
import { sentence } from "./format.js";
import { currentKey, isRemembered, keyEvents, rememberKey, signOut, useKey } from "./session.js";

const form = byID("signin");
const keyField = find(form, "#key", HTMLInputElement);
const remember = [...document.querySelectorAll("input.remember")].filter((box) => box instanceof HTMLInputElement);

/** @param {string} problem */
function askForKey(problem) {
  const wasHidden = form.hidden;
  [form.hidden, byID("account").hidden] = [false, true];
  setText(byID("key-error"), problem);
  keyField.setAttribute("aria-invalid", String(!!problem));
  if (wasHidden && document.activeElement !== document.body) return;
  keyField.focus();
  keyField.select();
}

/** Tries the key that has been typed, or else the one that there is. Throws unless it works. */
export async function signIn() {
  const typed = keyField.value.trim();
  // People paste the whole link as often as its key.
  if (typed) useKey(new URLSearchParams(typed.split("#")[1]).get("key") ?? typed);
  try {
    await checkKey();
  } catch (thrown) {
    if (!typed && !currentKey()) askForKey("Enter your key first.");
    throw thrown;
  }
}

export async function checkKey() {
  await refreshIdentity();
  if (!byID("account").hidden) return;
  if (remember[0].checked) rememberKey(true);
  if (form.contains(document.activeElement) || document.activeElement === document.body) focusComposer();
  [form.hidden, byID("account").hidden, keyField.value] = [true, false, ""];
}

export function focusComposer() {
  // Not on a phone, where it would raise the keyboard over the answer.
  if (!matchMedia("(pointer: coarse)").matches) byID("prompt").focus({ preventScroll: true });
}

oneAtATime(form, "submit", () => signIn().catch((thrown) => {
  const { code, message } = failureOf(thrown);
  if (code !== "UNAUTHORIZED") askForKey(sentence(message));
}));
keyEvents.addEventListener("refused", () => currentKey() || askForKey("That key does not work: it is mistyped, or has ended. Ask whoever runs this relay for a new link."));
for (const box of remember) {
  box.checked = isRemembered();
  box.addEventListener("change", () => {
    for (const other of remember) other.checked = box.checked;
    if (form.hidden || !box.checked) rememberKey(box.checked);
  });
}
byID("sign-out").addEventListener("click", signOut);
if (!currentKey()) askForKey("");
