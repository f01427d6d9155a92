// Who this browser is to the relay: one key and one caller ID, for all its capabilities.

import { recall, store } from "./storage.js";

/** This page's address with any path prefix, and none of the secrets that a link may carry. */
export const base = new URL(".", location.origin + location.pathname).href;

/** The relay's own. Relays under different prefixes share an origin, and so its storage. */
export const root = base.replace(/\/c\/[^/]+\/$/, "/");

const keyName = "key " + root;

/** Tells of each "change" of the key, and of its being "refused". */
export const keyEvents = new EventTarget();

/** @returns {string} empty if there is none */
export function currentKey() {
  return recall("sessionStorage", keyName) ?? recall("localStorage", keyName) ?? "";
}

/** @param {string} key lasts as long as the tab */
export function useKey(key) {
  store("sessionStorage", keyName, key);
  keyEvents.dispatchEvent(new Event("change"));
}

export function isRemembered() {
  return recall("localStorage", keyName) !== undefined;
}

/** @param {boolean} wanted */
export function rememberKey(wanted) {
  const key = currentKey() || undefined;
  store("sessionStorage", keyName, key);
  store("localStorage", keyName, wanted ? key : undefined);
}

/**
 * A key that is refused must not be sent again, as wrong keys lock their address out.
 * @param {string} key
 */
export function dropKey(key) {
  for (const place of /** @type {const} */ (["sessionStorage", "localStorage"])) {
    if (recall(place, keyName) === key) store(place, keyName, undefined);
  }
}

/** Under the shared key, this is what a person's conversations belong to, so it outlasts the tab. */
export function callerID() {
  const name = "caller " + root;
  if (!recall("localStorage", name)) store("localStorage", name, randomID());
  return /** @type {string} */ (recall("localStorage", name));
}

/** Not crypto.randomUUID, which a page on plain HTTP lacks. */
export function randomID() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function takeKeyFromLink() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const key = fields.get("key")?.trim();
  if (!key) return;
  fields.delete("key");
  fields.delete("pin");
  history.replaceState(null, "", location.pathname + location.search + (String(fields) && "#" + fields));
  useKey(key);
}

takeKeyFromLink();
// A link that is pasted into this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", takeKeyFromLink);

// A new tab starts with empty storage, so it asks the open ones.
const tabs = new BroadcastChannel("relay " + root);
tabs.onmessage = ({ data }) => {
  if (data.wantsKey && currentKey()) tabs.postMessage({ key: currentKey() });
  if (data.key && !currentKey()) useKey(data.key);
  if (data.signedOut) leave();
};
if (!currentKey()) tabs.postMessage({ wantsKey: true });

/** Forgets the key, in every tab. */
export function signOut() {
  tabs.postMessage({ signedOut: true });
  leave();
}

function leave() {
  store("sessionStorage", keyName, undefined);
  store("localStorage", keyName, undefined);
  history.replaceState(null, "", location.pathname + location.search);
  location.reload();
}
