// Numbers and messages as a person reads them.

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 60) return `${seconds} s`;
  const parts = [
    [Math.floor(seconds / 3600), "h"],
    [Math.floor(seconds / 60) % 60, "min"],
    [Math.floor(seconds) % 60, "s"],
  ];
  return parts.filter(([count]) => count).flat().join(" ");
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1024) return `${bytes} bytes`;
  const [count, unit] = bytes < 1024 ** 2 ? [bytes / 1024, "KiB"] : [bytes / 1024 ** 2, "MiB"];
  // Rounded down, so that a limit is never overstated.
  return `${Math.floor(count * 10) / 10} ${unit}`;
}

/**
 * The relay words its errors for a terminal: lower case, with no full stop.
 * @param {string} text
 */
export function sentence(text) {
  return text.replace(/^[a-z]/, (letter) => letter.toUpperCase()).replace(/[^.!?]$/, "$&.");
}
