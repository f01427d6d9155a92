// What the owner's pages share: their calls, keeping up to date, and outlasting a restart of the relay.

import { callJSON, callWithoutKey, failureOf, isDrop } from "./api.js";
import { byID, pause, setText } from "./dom.js";
import { sentence } from "./format.js";
import { decodeBase64 } from "./runs.js";
import { currentKey, useKey } from "./session.js";

export const ownerRoutes = "owner/v1/";
const refreshInterval = 1000;

/**
 * Unseals the key of the relay's next start. It is never stored or sent,
 * so a program that takes this port while the relay is down cannot get it.
 * @type {CryptoKey | undefined}
 */
let secret;
/** @type {string | undefined} */
let keyWithSecret;

/** @type {Set<(asked: boolean) => Promise<unknown>>} */
const drawings = new Set();

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export function manage(method, path, body) {
  return callJSON(ownerRoutes + path, { method, body: body && JSON.stringify(body) });
}

/**
 * Has something drawn every second.
 * @param {(asked: boolean) => Promise<unknown>} draw is told whether the reader has just asked for a change
 * @returns {() => void} stops that
 */
export function keepDrawing(draw) {
  drawings.add(draw);
  return () => drawings.delete(draw);
}

async function holdKey() {
  if (!currentKey() && secret) {
    const sealed = decodeBase64((await (await callWithoutKey(ownerRoutes + "sealed-key")).json()).sealed);
    const key = await crypto.subtle.decrypt({ name: "AES-GCM", iv: sealed.slice(0, 12) }, secret, sealed.slice(12)).catch(() => undefined);
    if (key) useKey(new TextDecoder().decode(key));
  }
  if (currentKey() === keyWithSecret) return;
  const key = currentKey();
  secret = await crypto.subtle?.importKey("raw", decodeBase64((await manage("GET", "page-secret")).secret), "AES-GCM", false, ["decrypt"]);
  keyWithSecret = key;
}

/** @param {boolean} [asked] */
export async function redraw(asked = false) {
  let problem = "";
  let isCut = false;
  try {
    await holdKey();
    for (const draw of drawings) await draw(asked);
  } catch (thrown) {
    const failure = failureOf(thrown);
    isCut = isDrop(failure) || failure.code === "UNAUTHORIZED";
    problem = !isCut ? sentence(failure.message)
      : isDrop(failure) ? "The relay is not answering, so nothing here is current. This page goes on by itself once it is back."
      : "This page does not have the relay's present key. Run relay status, and open the link that it prints.";
  }
  setText(byID("problem"), problem);
  // Buttons must not look live while they cannot work.
  for (const part of document.querySelectorAll("main, #pause, .decide")) part.toggleAttribute("inert", isCut);
}

export async function stayCurrent() {
  for (;;) {
    const hadKey = currentKey();
    await redraw();
    // A key that has just been refused is that of the last start.
    if (!hadKey || currentKey()) await pause(refreshInterval);
  }
}

/**
 * Adds the options that a list lacks, and leaves its choice alone.
 * @param {HTMLSelectElement} select
 * @param {string[]} names
 */
export function offer(select, names) {
  const present = new Set([...select.options].map((option) => option.value));
  for (const name of new Set(names)) if (!present.has(name)) select.add(new Option(name));
}
