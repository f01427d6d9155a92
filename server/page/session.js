// What this tab remembers across a reload. Browsers that block storage throw
// on any use of it; the page then works, but starts afresh each time.

/**
 * @typedef {{request: string, runID: string}} SavedTurn
 * @typedef {{callerID: string, key: string, conversationID?: string, turns: SavedTurn[]}} Session
 */

/** The relay's address with any path prefix, and none of the secrets that a link may carry. */
export const base = new URL(".", location.origin + location.pathname).href;

// Relays under different path prefixes share an origin, and so its storage.
const item = "relay-session-1 " + base;

/** @type {Session} */
export const session = { callerID: randomID(), key: "", turns: [], ...recall() };

function recall() {
  try {
    return JSON.parse(sessionStorage.getItem(item) ?? "{}");
  } catch {
    return {};
  }
}

export function saveSession() {
  try {
    sessionStorage.setItem(item, JSON.stringify(session));
  } catch {
    // Only a reload is affected.
  }
}

/** Not crypto.randomUUID, which a page on plain HTTP lacks. */
export function randomID() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
