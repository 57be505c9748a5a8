/** The static site, whose fragments are files. */

import { changed } from "./events.js";
import { guardHistory } from "./history.js";
import { View } from "./view.js";

/** @import { Source } from "./shelf.js" */

/**
 * Shows a page of a static site. A page on a disk may load scripts but not fetch, so each
 * fragment is a script that hands its HTML to `surfFragment`.
 * @param {HTMLElement} root
 * @param {{parameters: string[], plotly: string, files: Record<string, string>}} site
 */
export function showSite(root, { parameters, plotly, files }) {
  const byQuery = new Map(Object.entries(files).map(([query, file]) => [changed(query, {}), file]));
  /** @type {WeakMap<object, string>} */
  const handed = new WeakMap();
  Reflect.set(window, "surfFragment", (/** @type {string} */ html) => {
    if (document.currentScript) handed.set(document.currentScript, html);
  });
  /** @type {Source["peek"]} */
  const peek = async (query) => {
    const src = byQuery.get(query);
    if (!src) return "";
    const script = Object.assign(document.createElement("script"), { src });
    await new Promise((onload, onerror) => {
      document.head.append(Object.assign(script, { onload, onerror }));
    }).finally(() => script.remove());
    return handed.get(script) ?? "";
  };
  guardHistory();
  /** @type {Source["look"]} */
  const look = async (query) => ({ html: await peek(byQuery.has(query) ? query : "") });
  return new View(root, { parameters, plotly, peek, look });
}
