/** Changing the page into another fragment. */

import { Idiomorph } from "idiomorph";

/** @param {string} html */
export function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return /** @type {HTMLElement} */ (template.content.firstElementChild);
}

/** Makes `old` like `fresh`, keeping the nodes that stay, and with them focus, hover and drags.
 * @param {Element} old @param {Element} fresh */
export function morph(old, fresh) {
  const callbacks = { beforeNodeMorphed: needsMorphing, beforeAttributeUpdated: mayChange };
  swapMenus(old, fresh);
  Idiomorph.morph(old, fresh, { ignoreActiveValue: true, callbacks });
}

/** Changing a thousand options one by one takes ten times as long as replacing their menu.
 * @param {Element} old @param {Element} fresh */
function swapMenus(old, fresh) {
  const menus = fresh.querySelectorAll("select");
  for (const [place, menu] of old.querySelectorAll("select").entries()) {
    const next = menus[place];
    if (next && menu !== document.activeElement && menu.innerHTML !== next.innerHTML) {
      menu.replaceWith(next.cloneNode(true));
    }
  }
}

/** @param {Node} old @param {Node} fresh */
function needsMorphing(old, fresh) {
  if (old.isEqualNode(fresh)) return false;
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) return true;
  // The last picture would stay under the new title until the next had loaded.
  if (old.getAttribute("src") !== fresh.getAttribute("src")) old.removeAttribute("src");
  // What was typed for one concept must not pass to another.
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
  if (change !== "remove") return true;
  const isMeasured = element.matches("[data-zoom], :has(> [data-figure])");
  return name !== (isMeasured ? "style" : "open");
}
