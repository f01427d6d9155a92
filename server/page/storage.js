// What the browser remembers. Where storage is blocked or full, it lasts as long as the page.

/** @typedef {"sessionStorage" | "localStorage"} Place the first ends with the tab */

// The number is the version of what is stored.
const prefix = "relay-1 ";

/** @type {Map<string, unknown>} */
const unstored = new Map();

/**
 * @param {Place} place
 * @param {string} name
 * @returns {any} undefined if there is nothing
 */
export function recall(place, name) {
  if (unstored.has(place + name)) return unstored.get(place + name);
  try {
    return JSON.parse(window[place].getItem(prefix + name) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {Place} place
 * @param {string} name
 * @param {unknown} value undefined removes it
 */
export function store(place, name, value) {
  try {
    if (value === undefined) window[place].removeItem(prefix + name);
    else window[place].setItem(prefix + name, JSON.stringify(value));
    unstored.delete(place + name);
  } catch {
    // What is too large to store must not leave its older self for the next load.
    if (value !== undefined) store(place, name, undefined);
    unstored.set(place + name, value);
  }
}

/**
 * Tells the other tabs. Unlike a broadcast, it cannot arrive before what was stored just ahead of it.
 * @param {string} name
 * @param {object} news
 */
export function announce(name, news) {
  store("localStorage", name, news);
  store("localStorage", name, undefined);
}

/**
 * @param {string} name
 * @param {(news: any) => void} handle
 */
export function onAnnounced(name, handle) {
  addEventListener("storage", ({ key, newValue }) => key === prefix + name && newValue && handle(JSON.parse(newValue)));
}

/**
 * Lists the lasting names that begin with some text.
 * @param {string} start
 */
export function storedNames(start) {
  try {
    return Object.keys(localStorage).filter((name) => name.startsWith(prefix + start)).map((name) => name.slice(prefix.length));
  } catch {
    return [];
  }
}

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function resultOf(request) {
  return new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: () => reject(request.error) }));
}

async function fileStore() {
  if (!database) {
    const opening = indexedDB.open("relay", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    database = resultOf(opening);
  }
  return (await database).transaction("files", "readwrite").objectStore("files");
}

/**
 * @param {string} name
 * @returns {Promise<File[]>}
 */
export async function recallFiles(name) {
  if (unstored.has(name)) return /** @type {File[]} */ (unstored.get(name));
  return (await fileStore().then((files) => resultOf(files.get(name))).catch(() => undefined)) ?? [];
}

/**
 * @param {string} name
 * @param {File[]} files
 */
export async function storeFiles(name, files) {
  unstored.set(name, files);
  try {
    const kept = await fileStore();
    files.length ? kept.put(files, name) : kept.delete(name);
  } catch {
    // Only a reload is affected.
  }
}
