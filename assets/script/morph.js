/** Changing the page into another fragment, without losing the visitor's place in it. */

import { Idiomorph } from "idiomorph";

/** What may inherit the focus: pressing it once too often stores nothing. */
const HARMLESS = ":is(a[href], button, summary):not([data-action], .surf-undo, [tabindex='-1'])";

/** The parts of a card that are folded away, which are most of it when K is large. */
const FOLDED = ".surf-card details:not([open]) > :not(summary), details:not([open]) .surf-card";

/** Returns the root element of a fragment. @param {string} html */
export function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return /** @type {HTMLElement} */ (template.content.firstElementChild);
}

/** Makes `old` like `fresh`, keeping the nodes that stay, and with them focus, hover and drags.
 * The values of text fields and sliders are left to `Fields`.
 * The folded parts of cards stay as they were until the function that it returns is called.
 * @param {Element} old @param {Element} fresh */
export function morph(old, fresh) {
  const restoreFocus = rememberFocus(old);
  /** @type {[Element, Element][]} */
  const folded = [];
  /** @param {Node} node @param {Node} next */
  const beforeNodeMorphed = (node, next) => {
    if (!(isFolded(node) && isFolded(next))) return needsMorphing(node, next);
    folded.push([node, next]);
    return false;
  };
  const callbacks = { beforeNodeMorphed, beforeAttributeUpdated: mayChange };
  swapMenus(old, fresh);
  // Not `ignoreActiveValue`, which would also skip the children of whatever has the focus.
  Idiomorph.morph(old, fresh, { callbacks });
  restoreFocus();
  return () => {
    for (const [node, next] of folded.splice(0)) if (!node.isEqualNode(next)) node.replaceWith(next);
  };
}

/** @param {Node} node @returns {node is Element} */
function isFolded(node) {
  return node instanceof Element && node.matches(FOLDED);
}

/** Returns a function that hands the focus to the nearest control, if its holder has gone.
 * @param {Element} page */
function rememberFocus(page) {
  const holder = document.activeElement;
  if (!holder || !page.contains(holder)) return () => {};
  const nameField = holder.closest(".surf-naming")?.querySelector("input");
  const earlier = new Set(
    [...page.querySelectorAll(HARMLESS)].filter(
      (each) => each.compareDocumentPosition(holder) & Node.DOCUMENT_POSITION_FOLLOWING,
    ),
  );
  /** @type {Element[]} */
  const ancestors = [];
  for (let each = holder; each !== page && each.parentElement; each = each.parentElement) {
    ancestors.push(each.parentElement);
  }
  return () => {
    if (holder === document.activeElement && isUsable(holder)) return;
    let heir = [holder, nameField].find(isUsable);
    for (const ancestor of ancestors) {
      if (heir) break;
      const near = [...ancestor.querySelectorAll(HARMLESS)].filter(isUsable);
      heir = near.findLast((each) => earlier.has(each)) ?? near[0];
    }
    if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  };
}

/** Returns whether it can take the focus, without making the browser lay the page out.
 * @param {Element | null | undefined} element */
function isUsable(element) {
  const unreachable = ":disabled, [hidden], details:not([open]) > :not(summary)";
  const focusable = "a[href], button, summary, input, select, [tabindex]";
  return element?.isConnected && element.matches(focusable) && !element.closest(unreachable);
}

/** Changing a thousand options one by one takes ten times as long as replacing their menu.
 * @param {Element} old @param {Element} fresh */
function swapMenus(old, fresh) {
  const menus = fresh.querySelectorAll("select");
  for (const [place, menu] of old.querySelectorAll("select").entries()) {
    const next = menus[place];
    if (!next || menu.innerHTML === next.innerHTML) continue;
    if (menu === document.activeElement) menu.innerHTML = next.innerHTML;
    else menu.replaceWith(next.cloneNode(true));
  }
}

/** @param {Node} old @param {Node} fresh */
function needsMorphing(old, fresh) {
  if (old.isEqualNode(fresh)) return false;
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) return true;
  // The last picture would stay under the new title until the next had loaded.
  if (old.getAttribute("src") !== fresh.getAttribute("src")) old.removeAttribute("src");
  // Leaving a field saves what was typed, while the field is still that concept's.
  if (old instanceof HTMLInputElement && old.dataset.action !== fresh.dataset.action) old.blur();
  if (!old.dataset.figure) return true;
  // A chart's children are Plotly's.
  Object.assign(old.dataset, fresh.dataset);
  [old.ariaLabel, old.style.height] = [fresh.ariaLabel, fresh.style.height];
  return false;
}

/** What the visitor has unfolded stays open, and a chart's frame or a map keeps its measures.
 * @param {string} name @param {Element} element @param {string} change */
function mayChange(name, element, change) {
  if (name === "value") return !element.matches("input:is([type=text], [type=range])");
  if (change !== "remove") return true;
  const isMeasured = element.matches("[data-zoom], :has(> [data-figure])");
  return name !== (isMeasured ? "style" : "open");
}
