// A run's files. They are fetched, since a plain link would not carry the key.

import { call, failureOf } from "./api.js";
import { button, el, setText, unseen } from "./dom.js";
import { sentence, size } from "./format.js";

/** @typedef {{name: string, size: number}} ListedFile */

// More is fetched only on request.
const maxImageBytes = 20 * 1024 ** 2;
const maxImages = 20;

// Only these are shown. SVG and HTML can run scripts, whatever a file's name says.
const imageSigns = { "image/png": /^\x89PNG/, "image/jpeg": /^\xff\xd8\xff/, "image/gif": /^GIF8[79]a/, "image/webp": /^RIFF.{4}WEBP/s };

/**
 * @param {string} folder the route that has the files
 * @param {string} name
 */
export async function fetchFile(folder, name) {
  return (await call(folder + encodeURIComponent(name), { signal: null })).blob();
}

/**
 * @param {Blob} content
 * @param {string} name
 */
export function download(content, name) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  el("a", { href, download: name.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {Blob} content
 * @param {string} name
 * @returns {Promise<HTMLImageElement | undefined>} undefined unless it is an image that is safe to show
 */
export async function imageOf(content, name) {
  const start = String.fromCharCode(...new Uint8Array(await content.slice(0, 12).arrayBuffer()));
  const [type] = Object.entries(imageSigns).find(([, sign]) => sign.test(start)) ?? [];
  if (!type) return undefined;
  const image = el("img", { alt: name, src: URL.createObjectURL(new Blob([content], { type })) });
  const shown = await new Promise((resolve) => Object.assign(image, { onload: () => resolve(image), onerror: () => resolve(undefined) }));
  URL.revokeObjectURL(image.src);
  return shown;
}

/**
 * @param {string} folder
 * @param {ListedFile} file
 * @param {import("./dom.js").Child[]} label
 */
export function downloadButton(folder, file, label = [unseen("Download "), file.name]) {
  const note = el("span", { class: "muted", "aria-live": "polite" }, size(file.size));
  return el("div", "download", button(label, "", async () => {
    setText(note, "Downloading…");
    try {
      download(await fetchFile(folder, file.name), file.name);
      setText(note, size(file.size));
    } catch (thrown) {
      const { code, message } = failureOf(thrown);
      setText(note, code.endsWith("NOT_FOUND") ? "The relay no longer keeps it." : sentence(message));
    }
  }), note);
}

/**
 * Lists files to download, and shows those that are images.
 * @param {string} folder
 * @param {ListedFile[]} files
 * @param {(file: ListedFile) => HTMLElement} [describe]
 */
export async function filesView(folder, files, describe = (file) => downloadButton(folder, file)) {
  const pictures = files.filter((file) => /\.(png|jpe?g|gif|webp)$|^[^.]*$/i.test(file.name) && file.size <= maxImageBytes).slice(0, maxImages);
  const items = files.map(async (file) => {
    const image = pictures.includes(file) && await fetchFile(folder, file.name).then((content) => imageOf(content, file.name), () => undefined);
    return el("li", {}, image, describe(file));
  });
  return el("ul", { class: "files", "aria-label": "Files" }, await Promise.all(items));
}
