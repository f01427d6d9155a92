// Copy buttons. They use execCommand, as plain HTTP has no navigator.clipboard.

/**
 * @param {HTMLButtonElement} button its first child is its visible label
 * @param {HTMLElement} source
 */
export function copyOnClick(button, source) {
  const label = /** @type {Text} */ (button.firstChild);
  const resting = label.data;
  let timer = 0;
  button.addEventListener("click", () => {
    label.data = copy(source) ? "Copied" : "Selected";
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
