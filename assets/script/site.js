/** The static site, whose fragments are files. */

import { changed } from "./events.js";
import { ADDRESS_CHANGED, carried, guardHistory } from "./history.js";
import { View } from "./view.js";

/** @import { Source } from "./shelf.js" */

/** Keeps the chosen method in the menu's links. */
export function linkMenu() {
  const update = () => {
    for (const link of document.querySelectorAll(".surf-menu a")) {
      if (link instanceof HTMLAnchorElement) link.search = carried(location.search);
    }
  };
  addEventListener(ADDRESS_CHANGED, update);
  addEventListener("popstate", update);
  update();
}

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
  /** The query without what no view has, such as a default that is spelt out. @param {string} query */
  const nearest = (query) => {
    const asked = new Set(query.split("&"));
    const within = [...byQuery.keys()].filter((each) => each.split("&").every((pair) => asked.has(pair)));
    return within.reduce((best, each) => (each.length > best.length ? each : best), "");
  };

  /** @type {Source["peek"]} */
  const peek = async (query) => {
    const src = byQuery.get(nearest(query));
    if (!src) return "";
    const script = Object.assign(document.createElement("script"), { src });
    await new Promise((onload, onerror) => {
      document.head.append(Object.assign(script, { onload, onerror }));
    }).finally(() => script.remove());
    return handed.get(script) ?? "";
  };
  guardHistory();
  /** @type {Source["look"]} */
  const look = async (query) => ({ html: await peek(query) });
  return new View(root, { parameters, plotly, peek, look });
}
