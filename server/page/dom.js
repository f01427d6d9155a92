// Typed access to the elements and templates of index.html.

/**
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(root, selector, type) {
  const element = root.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`${selector} is not a ${type.name}`);
  return element;
}

/**
 * @param {ParentNode} root
 * @param {string} selector
 * @param {string} text
 */
export function setText(root, selector, text) {
  find(root, selector, HTMLElement).textContent = text;
}

/**
 * Returns a copy of the element in a template.
 * @param {string} selector
 */
export function instantiate(selector) {
  const { content } = find(document, selector, HTMLTemplateElement);
  return find(document.importNode(content, true), "*", HTMLElement);
}
