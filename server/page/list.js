// Lists that keep up to date row by row, so that focus and selection survive and nothing moves under the pointer.

/**
 * @template T
 * @typedef {{element: HTMLElement, update?: (item: T) => void}} Row
 */

// A touch leaves :hover set on whatever it last met.
let hasPointer = false;
for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
  addEventListener(type, (event) => (hasPointer = event.pointerType !== "touch"), { capture: true });
}

/**
 * Returns a function that makes a container show some items. What would move the row or control
 * that is pointed at waits for a later call, unless the reader has asked for the change.
 * @template T
 * @param {HTMLElement} container
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => Row<T>} create
 */
export function keyedList(container, keyOf, create) {
  /** @type {Map<string, Row<T>>} */
  const rows = new Map();
  return (/** @type {T[]} */ items, asked = false) => {
    const focused = document.activeElement;
    const { fixed, whole } = asked ? { fixed: [], whole: false } : whatMustStay(container);
    const stays = new Set(fixed);
    const wanted = new Set(items.map(keyOf));
    for (const [key, { element }] of rows) {
      element.classList.toggle("gone", !wanted.has(key));
      if (wanted.has(key) || stays.has(element) || (!asked && element.contains(focused))) continue;
      element.remove();
      rows.delete(key);
    }

    const firstFree = whole ? items.length : items.map((item) => stays.has(rows.get(keyOf(item))?.element ?? container)).lastIndexOf(true) + 1;
    let next = fixed.length ? fixed[fixed.length - 1].nextElementSibling : container.firstElementChild;
    let held = false;
    items.forEach((item, place) => {
      const key = keyOf(item);
      const row = rows.get(key) ?? (place < firstFree ? undefined : create(item));
      if (!row) return void (held = true);
      rows.set(key, row);
      row.update?.(item);
      if (stays.has(row.element)) return;
      while (next?.classList.contains("gone")) next = next.nextElementSibling;
      if (row.element === next) next = next.nextElementSibling;
      else container.insertBefore(row.element, next);
    });
    container.classList.toggle("held", held);
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  };
}

/**
 * Returns the rows up to the one that is pointed at, or the whole list if the pointer is on something below it.
 * @param {HTMLElement} container
 */
function whatMustStay(container) {
  const region = container.closest(".scrolls, main");
  const pointed = hasPointer && region?.querySelector(":is(li, button, a, summary, input, select, textarea):hover");
  if (!pointed) return { fixed: [], whole: false };
  const rows = [...container.children];
  if (container.contains(pointed)) return { fixed: rows.slice(0, rows.findIndex((row) => row.contains(pointed)) + 1), whole: false };
  const [list, target] = [container.getBoundingClientRect(), pointed.getBoundingClientRect()];
  const whole = target.top >= list.bottom && target.left < list.right && target.right > list.left;
  return { fixed: whole ? rows : [], whole };
}
