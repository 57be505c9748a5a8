/** The Streamlit component, whose fragments come from the app's routes. */

import { changed } from "./events.js";
import { carryThroughMenu, guardHistory, shareAddress } from "./history.js";
import { View } from "./view.js";

/** @import { Source } from "./shelf.js" */

/**
 * @typedef {object} Mounted What `explorer/app/component.py` sends.
 * @property {string} page
 * @property {string[]} parameters
 * @property {Record<string, string>} link What selects the workspace.
 * @property {string} visitor
 * @property {string} plotly
 * @property {string} query
 * @property {string} html The fragment of `query`.
 */

/** @param {Mounted} data @returns {Source} */
function routes({ page, parameters, link, visitor, plotly }) {
  /** @param {string} query @param {RequestInit} options */
  const ask = async (query, options) => {
    const response = await fetch(`surf/view/${page}?${changed(query, link)}`, options);
    if (!response.ok) throw new Error(response.statusText);
    return response;
  };
  /** @type {Source["look"]} */
  const look = async (query, deed) => {
    const body = JSON.stringify({ visitor, ...deed });
    const headers = { "Content-Type": "application/json" };
    return (await ask(query, { method: "POST", headers, body, keepalive: Boolean(deed) })).json();
  };
  /** @type {Source["peek"]} */
  const peek = async (query) => (await ask(query, {})).text();
  // Running the page again puts a started job at its top, with a Stop.
  return { parameters, plotly, look, peek, started: shareAddress };
}

/** @type {WeakMap<HTMLElement, {view: View, identity: string}>} */
const mounted = new WeakMap();
let framed = false;

/**
 * Streamlit calls this at every run. Without data, it only looks after the history.
 * @param {object} component
 * @param {Uint8Array | null} component.data JSON.
 * @param {HTMLElement} component.parentElement
 */
export default function mount({ data: sent, parentElement }) {
  if (!framed) {
    guardHistory();
    carryThroughMenu();
    framed = true;
  }
  if (!sent) return undefined;
  /** @type {Mounted} */
  const data = JSON.parse(new TextDecoder().decode(sent));
  const identity = JSON.stringify([data.page, data.link, data.visitor]);
  const known = mounted.get(parentElement);
  if (known?.identity === identity) {
    known.view.path = location.pathname;
    known.view.refresh();
  } else {
    known?.view.close();
    known?.view.root.remove();
    const root = parentElement.appendChild(document.createElement("div"));
    const source = routes(data);
    mounted.set(parentElement, { view: new View(root, source, [data.query, data.html]), identity });
  }
  return () => mounted.get(parentElement)?.view.close();
}
