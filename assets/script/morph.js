/** Changing the page into another fragment. */

/** @param {string} html */
export function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return /** @type {HTMLElement} */ (template.content.firstElementChild);
}

/** Makes `old` like `fresh`, keeping the nodes that stay, and with them focus, hover and drags.
 * @param {ChildNode} old @param {ChildNode} fresh */
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement) || !isSameThing(old, fresh)) {
    old.replaceWith(fresh);
    return;
  }
  if (old.dataset.figure) {
    old.dataset.figure = fresh.dataset.figure;
    return;
  }
  // What the visitor has unfolded stays open, and a chart's frame or a map keeps its measures.
  const ours = old.dataset.zoom || old.querySelector(":scope > [data-figure]") ? "style" : "open";
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== ours) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, place) => (olds[place] ? morph(olds[place], child) : old.append(child)));
  for (const child of olds.slice(freshes.length)) child.remove();
}

/** A picture that only changed its `src` would stay under the new title until it had loaded.
 * @param {HTMLElement} old @param {HTMLElement} fresh */
function isSameThing(old, fresh) {
  return (
    old.tagName === fresh.tagName &&
    !old.dataset.figure === !fresh.dataset.figure &&
    ["src", "name", "data-action"].every((key) => old.getAttribute(key) === fresh.getAttribute(key))
  );
}
