// Copy buttons. They use execCommand, as plain HTTP has no navigator.clipboard.

/**
 * @param {HTMLButtonElement} button its first child is its visible label
 * @param {HTMLElement} source
 * @param {() => void} [reveal] shows a hidden source, if the person has to copy it by hand
 */
export function copyOnClick(button, source, reveal) {
  const label = /** @type {Text} */ (button.firstChild);
  const resting = label.data;
  let timer = 0;
  button.addEventListener("click", () => {
    const copied = copy(source);
    if (!copied) reveal?.();
    label.data = copied ? "Copied" : "Selected";
    clearTimeout(timer);
    timer = setTimeout(() => (label.data = resting), 2000);
  });
}

/**
 * If the browser refuses, the text stays selected for the person to copy.
 * @param {HTMLElement} source
 */
function copy(source) {
  // Left alone, the browser would copy the page's colours and fonts too.
  const plainText = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", source.textContent ?? "");
    event.preventDefault();
  };
  getSelection()?.selectAllChildren(source);
  document.addEventListener("copy", plainText);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", plainText);
  if (copied) getSelection()?.removeAllRanges();
  return copied;
}
