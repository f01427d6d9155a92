// Keeps a box at its end while its content grows, until the reader scrolls up or opens something in it.

/**
 * @param {HTMLElement} scroller
 * @param {HTMLElement} content
 */
export function followEnd(scroller, content) {
  let following = true;
  let top = 0;
  scroller.addEventListener("scroll", () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
    if (atEnd || scroller.scrollTop < top) following = atEnd;
    top = scroller.scrollTop;
  });
  scroller.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("summary, button")) following = false;
  });
  const toEnd = () => {
    if (!following) return;
    scroller.scrollTop = scroller.scrollHeight;
    top = scroller.scrollTop; // less than was asked for
  };
  const sizes = new ResizeObserver(toEnd);
  sizes.observe(content);
  sizes.observe(scroller);
  return {
    follow() {
      following = true;
      toEnd();
    },
    /** @param {HTMLElement} element is read from its top, if it is too long to see at once */
    reveal(element) {
      if (!following || element.offsetHeight <= scroller.clientHeight) return;
      following = false;
      element.scrollIntoView({ block: "start" });
    },
  };
}
