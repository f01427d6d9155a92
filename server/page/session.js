// What this tab remembers across a reload. Browsers that block storage throw
// on any use of it; the page then works, but starts afresh each time.

/**
 * @typedef {{request: string, runID: string}} SavedTurn
 * @typedef {{callerID: string, key: string, conversationID?: string, turns: SavedTurn[]}} Session
 */

/** The relay's address with any path prefix, and none of the secrets that a link may carry. */
export const base = new URL(".", location.origin + location.pathname).href;

// Relays under different path prefixes share an origin, and so its storage.
const prefix = "relay-session-1 ";

/** @type {Session} */
export const session = { callerID: randomID(), key: "", turns: [], ...recall(base) };

takeKeyFromLink();
// A link that is pasted into this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => takeKeyFromLink() && location.reload());

function takeKeyFromLink() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return false;
  history.replaceState(null, "", location.pathname + location.search);
  if (key !== session.key) Object.assign(session, { key, turns: [], conversationID: undefined });
  saveSession();
  return true;
}

/**
 * Gives this page's key to the page at another address.
 * @param {string} address
 */
export function handOverKey(address) {
  if (session.key && recall(address).key !== session.key) store(address, { key: session.key });
}

/** @param {string} address */
function recall(address) {
  try {
    return JSON.parse(sessionStorage.getItem(prefix + address) ?? "{}");
  } catch {
    return {};
  }
}

export function saveSession() {
  store(base, session);
}

/**
 * @param {string} address
 * @param {Partial<Session>} saved
 */
function store(address, saved) {
  try {
    sessionStorage.setItem(prefix + address, JSON.stringify(saved));
  } catch {
    // Only a reload is affected.
  }
}

/** Not crypto.randomUUID, which a page on plain HTTP lacks. */
export function randomID() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
