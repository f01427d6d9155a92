// The files of a draft, which are picked, dropped or pasted.

import { relay } from "./about.js";
import { button, byID, el, fill, find, setText, unseen } from "./dom.js";
import { size } from "./format.js";

const picker = find(document, "#files", HTMLInputElement);
const problem = byID("attach-error");

/** @param {{onChange: (files: File[]) => void, isLocked: () => boolean}} composer */
export function attachments({ onChange, isLocked }) {
  /** @type {File[]} */
  let files = [];
  /** @type {Promise<unknown>} */
  let adding = Promise.resolve();

  const set = (/** @type {File[]} */ now) => {
    files = now;
    fill(byID("attached"), files.map((file) => el("li", {}, file.name, el("span", "muted", size(file.size)), button(["×", unseen(" Remove " + file.name)], "quiet remove", () => {
      if (isLocked()) return;
      change(files.filter((other) => other !== file));
      byID("attach").focus();
    }))));
  };
  const change = (/** @type {File[]} */ now) => [set(now), onChange(now)];

  /** @param {File} file */
  async function addOne(file) {
    const { max_file_bytes: maxBytes = 0, max_files: maxFiles = 0 } = relay.card?.limits ?? {};
    if (!relay.card?.features.includes("files")) return "This relay takes no files. Paste their text instead.";
    if (files.length >= maxFiles) return `${file.name} was left out: a request has up to ${maxFiles} files.`;
    if (files.reduce((sum, other) => sum + other.size, file.size) > maxBytes) return `${file.name} was left out: files can be ${size(maxBytes)} in all.`;
    // A copy, so that a resend has the same bytes even if the file is edited meanwhile.
    const content = await file.arrayBuffer().catch(() => undefined);
    if (!content) return `${file.name} cannot be read. If it is a folder, attach the files in it.`;
    let name = file.name;
    for (let n = 2; files.some((other) => other.name === name); n++) name = file.name.replace(/(\.[^.]*)?$/, `-${n}$1`);
    change([...files, new File([content], name)]);
    return "";
  }

  /** @param {FileList | null | undefined} list */
  function add(list) {
    const picked = isLocked() ? [] : [...(list ?? [])];
    adding = adding.then(async () => {
      const problems = new Set();
      for (const file of picked) problems.add(await addOne(file));
      setText(problem, [...problems].join(" ").trim());
    });
  }

  byID("attach").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => [add(picker.files), (picker.value = "")]);
  byID("composer").addEventListener("paste", (event) => {
    // Office programs put a picture of copied text beside the text.
    if (!event.clipboardData?.files.length || event.clipboardData.types.includes("text/rtf")) return;
    event.preventDefault();
    add(event.clipboardData.files);
  });
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      byID("composer").classList.toggle("dropping", type === "dragover");
      if (type === "drop") add(event.dataTransfer.files);
    });
  }

  return {
    get: () => adding.then(() => files),
    /** @param {Promise<File[]>} stored */
    show(stored) {
      setText(problem, "");
      set([]);
      adding = adding.then(() => stored).then(set);
    },
  };
}
