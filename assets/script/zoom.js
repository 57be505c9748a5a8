/** Zooming and dragging a `[data-zoom]` window, whose content is `--zoom` times its width,
 * and closing an enlarged picture. */

import { nearest } from "./events.js";

const MOST_ZOOM = 16;
const DRAG_PIXELS = 4;

/** Keeps the point at (x, y) of the window where it is.
 * @param {HTMLElement} frame @param {number} factor @param {number} x @param {number} y */
function zoomBy(frame, factor, x = frame.clientWidth / 2, y = frame.clientHeight / 2) {
  const before = Number(frame.style.getPropertyValue("--zoom") || 1);
  const after = Math.min(MOST_ZOOM, Math.max(1, before * factor));
  const [left, top] = [frame.scrollLeft + x, frame.scrollTop + y];
  frame.style.setProperty("--zoom", String(after));
  frame.scrollTo((left * after) / before - x, (top * after) / before - y);
}

/** @param {HTMLElement} root @param {AbortSignal} signal */
export function allowZoom(root, signal) {
  let dragged = 0;
  /** @param {WheelEvent} event */
  const pinch = (event) => {
    const frame = nearest(event, "[data-zoom]");
    if (!frame || !event.ctrlKey) return;
    event.preventDefault();
    const { left, top } = frame.getBoundingClientRect();
    const factor = 2 ** (-Math.max(-50, Math.min(50, event.deltaY)) / 100);
    zoomBy(frame, factor, event.clientX - left, event.clientY - top);
  };
  /** @param {PointerEvent} event */
  const drag = (event) => {
    if (event.pointerType !== "mouse" || event.buttons !== 1) return;
    const frame = nearest(event, "[data-zoom]");
    frame?.scrollBy(-event.movementX, -event.movementY);
    if (frame) dragged += Math.hypot(event.movementX, event.movementY);
  };
  /** @param {MouseEvent} event */
  const click = (event) => {
    if (dragged > DRAG_PIXELS && nearest(event, "[data-zoom]")) event.stopPropagation();
    const button = nearest(event, "[data-zoom-by]");
    const frame = button?.closest("figure")?.querySelector("[data-zoom]");
    if (frame instanceof HTMLElement) zoomBy(frame, Number(button?.dataset.zoomBy));
  };
  /** @param {KeyboardEvent} event */
  const escape = (event) => {
    if (event.key === "Escape") root.querySelector(".surf-picture[open]")?.removeAttribute("open");
  };
  addEventListener("keydown", escape, { signal });
  root.addEventListener("wheel", pinch, { signal, passive: false });
  root.addEventListener("pointerdown", () => (dragged = 0), { signal });
  root.addEventListener("pointermove", drag, { signal });
  root.addEventListener("click", click, { signal, capture: true });
}
