/** Plotly's charts. Its script is fetched when the first one comes into view. */

import { openPage } from "./history.js";

/** @typedef {{points: {customdata?: unknown}[]}} Click */
/**
 * @typedef {object} Plot
 * @property {(element: Element, figure: object) => Promise<unknown>} react
 */

/** @type {Promise<Plot> | undefined} */
let plotly;
/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/** @param {HTMLElement} element @param {string} script */
export async function drawChart(element, script) {
  plotly ??= new Promise((resolve, reject) => {
    const onload = () => resolve(Reflect.get(window, "Plotly"));
    const tag = { src: script, onload, onerror: reject };
    document.head.append(Object.assign(document.createElement("script"), tag));
  });
  const library = await plotly;
  const figure = element.dataset.figure ?? "";
  const state = `${element.clientWidth} ${figure}`;
  if (drawn.get(element) === state || !element.isConnected) return;
  const isNew = !drawn.has(element);
  drawn.set(element, state);
  const { data, layout } = JSON.parse(figure);
  const config = { displayModeBar: false };
  await library.react(element, { data, layout: { ...layout, width: element.clientWidth }, config });
  if (isNew) {
    Reflect.get(element, "on").call(element, "plotly_click", (/** @type {Click} */ { points }) => {
      const address = points[0]?.customdata;
      if (address && typeof address === "string") openPage(new URL(address, location.href));
    });
  }
  // Marks that move with K are laid over the plot, since redrawing it would miss frames.
  const area = element.querySelector(".nsewdrag");
  for (const side of ["x", "y", "width", "height"]) {
    element.parentElement?.style.setProperty(`--plot-${side}`, `${area?.getAttribute(side)}px`);
  }
}
