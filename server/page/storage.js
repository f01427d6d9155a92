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
    window[place].removeItem(prefix + name);
    if (value !== undefined) window[place].setItem(prefix + name, JSON.stringify(value));
    unstored.delete(place + name);
  } catch {
    unstored.set(place + name, value);
  }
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
