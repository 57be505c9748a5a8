/** Drawing a box on a `[data-erasable]` photo, with a pointer or with keys.
 * A box is [left, top, width, height], in units of which each side of the photo has 224. */

import { isPlain, nearest } from "./events.js";

/** @import { Changes } from "./events.js" */

const SIDE = 224;
const STEP = 8;
const DRAG_PIXELS = 5;
const EDGES = ["--left", "--top", "--width", "--height"];
/** @type {Record<string, number[] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {number} value @param {number} low @param {number} high */
function within(value, low, high) {
  return Math.min(high, Math.max(low, Math.round(value)));
}

/** Returns the box between two pointer events. @param {HTMLElement} photo @param {PointerEvent[]} ends */
function between(photo, ends) {
  const { left, top, width, height } = photo.getBoundingClientRect();
  const xs = ends.map((end) => within(((end.clientX - left) / width) * SIDE, 0, SIDE));
  const ys = ends.map((end) => within(((end.clientY - top) / height) * SIDE, 0, SIDE));
  return [Math.min(...xs), Math.min(...ys), Math.abs(xs[0] - xs[1]), Math.abs(ys[0] - ys[1])];
}

/** Returns the box one step on. @param {number[]} box @param {number[]} arrow @param {boolean} resizes */
function stepped([left, top, width, height], arrow, resizes) {
  const [across, down] = arrow.map((each) => each * STEP);
  if (!resizes) return [within(left + across, 0, SIDE - width), within(top + down, 0, SIDE - height), width, height];
  return [left, top, within(width + across, STEP, SIDE - left), within(height + down, STEP, SIDE - top)];
}

/** @param {string | undefined} text */
function boxIn(text) {
  return text?.split(",").map(Number);
}

/** @param {HTMLElement} root @param {AbortSignal} signal @param {(changes: Changes) => void} go */
export function allowErasing(root, signal, go) {
  /** The drag under way. @type {{photo: HTMLElement, start: PointerEvent} | undefined} */
  let drag;
  /** The box that a pointer or a held key is moving. @type {number[] | undefined} */
  let moving;
  let hasDragged = false;

  const outlines = () => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(".surf-erase-box")]);
  /** `data-drawn` stands until the server's next fragment. @param {number[] | undefined} box */
  const draw = (box) => {
    for (const outline of outlines()) {
      outline.hidden = !box;
      outline.dataset.drawn = box?.join() ?? "";
      for (const [place, edge] of EDGES.entries()) outline.style.setProperty(edge, String(box?.[place] ?? ""));
    }
  };
  const abandon = () => {
    drag = moving = undefined;
    draw(boxIn(outlines()[0]?.dataset.box));
    for (const outline of outlines()) delete outline.dataset.drawn;
  };
  const finish = () => {
    const box = moving;
    if (!box?.[2] || !box[3]) return abandon();
    drag = moving = undefined;
    draw(box);
    go({ erase: box.join(), patch: null, off: null, whole: null });
  };

  /** @param {PointerEvent} event */
  const press = (event) => {
    hasDragged = false;
    // A second finger makes it a pinch.
    if (drag) abandon();
    const photo = nearest(event, "[data-erasable]");
    if (photo && event.isPrimary && !event.button && !nearest(event, "[open]")) drag = { photo, start: event };
  };
  /** @param {PointerEvent} event */
  const move = (event) => {
    if (!drag) return;
    const { photo, start } = drag;
    hasDragged ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > DRAG_PIXELS;
    if (hasDragged) draw((moving = between(photo, [start, event])));
  };
  /** @param {MouseEvent} event */
  const click = (event) => {
    // The end of a drag is no click, and must not open the photo.
    if (hasDragged && event.detail && nearest(event, "[data-erasable]")) event.preventDefault();
    const first = nearest(event, "[data-first-box]")?.dataset.firstBox;
    if (!first || !isPlain(event)) return;
    draw(boxIn(first));
    outlines()[0]?.focus();
  };
  /** @param {KeyboardEvent} event */
  const key = (event) => {
    const outline = nearest(event, ".surf-erase-box");
    if (!outline || event.ctrlKey || event.metaKey || event.altKey) return;
    const box = moving ?? boxIn(outline.dataset.drawn || outline.dataset.box);
    const arrow = ARROWS[event.key];
    if (box && arrow) draw((moving = stepped(box, arrow, event.shiftKey)));
    else if (event.key === "Delete" || event.key === "Backspace") go({ erase: null });
    else return;
    // Elsewhere on the page, the arrows step through the gallery.
    event.stopPropagation();
    event.preventDefault();
  };
  const settle = () => moving && !drag && finish();

  root.addEventListener("pointerdown", press, { signal });
  addEventListener("pointermove", move, { signal });
  addEventListener("pointerup", () => drag && finish(), { signal });
  addEventListener("pointercancel", () => drag && abandon(), { signal });
  addEventListener("keydown", (event) => drag && event.key === "Escape" && abandon(), { signal });
  addEventListener("popstate", abandon, { signal });
  root.addEventListener("dragstart", (event) => drag && event.preventDefault(), { signal });
  root.addEventListener("click", click, { signal, capture: true });
  root.addEventListener("keydown", key, { signal });
  // Browsers limit how often an address may change, so a held key writes it only when let go.
  root.addEventListener("keyup", settle, { signal });
  root.addEventListener("focusout", settle, { signal });
}
