// Keeps the access key for as long as this tab lives. Browsers that block
// storage throw on any use of it; the key is then typed again after a reload.

import { base } from "./api.js";

// Relays under different path prefixes share an origin, and so its storage.
const item = "relay-key " + base;

export function recallKey() {
  try {
    return sessionStorage.getItem(item) ?? "";
  } catch {
    return "";
  }
}

/** @param {string} key */
export function rememberKey(key) {
  try {
    sessionStorage.setItem(item, key);
  } catch {
    // The key still works from its field.
  }
}
