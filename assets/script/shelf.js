/** Fetching and keeping fragments. */

import { parsed } from "./morph.js";

/** @typedef {{html: string, said?: string, failed?: boolean}} Answer */
/** @typedef {{action: string, typed: string}} Deed */
/**
 * Where fragments come from: the app's routes, or the files of a static site.
 * @typedef {object} Source
 * @property {string[]} parameters Those that the page reads.
 * @property {string} plotly The address of Plotly's script.
 * @property {(query: string) => Promise<string>} peek Nothing, if it would be costly to draw.
 * @property {(query: string, deed?: Deed) => Promise<Answer>} look
 * @property {() => void} [started] Called when a button has started something on the server.
 */

const KEPT_FRAGMENTS = 240;

/** The fragments that have been fetched, and those that are worth fetching next. */
export class Shelf {
  /** @type {Map<string, {html: string, pictures: HTMLImageElement[], fragment?: HTMLElement}>} */
  #kept = new Map();
  /** @type {Map<string, Promise<void>>} */
  #coming = new Map();
  /** @type {string[]} */
  #wished = [];
  /** The loading of the last prefetch's pictures. */
  #pictures = Promise.resolve();
  #busy = false;
  #generation = 0;

  /** @param {Source} source */
  constructor(source) {
    this.source = source;
  }

  /** @param {string} query */
  get(query) {
    return this.#kept.get(query)?.html;
  }

  /** The parsed `html`, for one use, since morphing takes its nodes.
   * @param {string} query @param {string} html */
  take(query, html) {
    const kept = this.#kept.get(query);
    const fragment = kept?.html === html ? kept.fragment : undefined;
    if (kept) kept.fragment = undefined;
    return fragment ?? parsed(html);
  }

  /** Waits for a prefetch of this query, if one is under way. @param {string} query */
  async arrival(query) {
    await this.#coming.get(query);
    return this.get(query);
  }

  /** Keeps the fragment if it is complete, and resolves when its pictures have loaded.
   * @param {string} query @param {string} html */
  async keep(query, html, fragment = parsed(html)) {
    this.#kept.delete(query);
    if (!fragment.dataset.complete) return;
    const eager = fragment.querySelectorAll("img:not([loading=lazy], [src^='data:'])");
    const sources = new Set([...eager].map((image) => image.getAttribute("src")));
    const pictures = [...sources].map((src) => Object.assign(new Image(), { src }));
    this.#kept.set(query, { html, pictures, fragment });
    for (const oldest of [...this.#kept.keys()].slice(0, -KEPT_FRAGMENTS)) this.#kept.delete(oldest);
    const loading = pictures.filter((picture) => !picture.complete);
    await Promise.all(loading.map((each) => new Promise((done) => (each.onload = each.onerror = done))));
  }

  clear() {
    this.#kept.clear();
    this.#coming.clear();
    this.#generation += 1;
  }

  /** Replaces what was wished for, or goes before it. @param {string[]} queries */
  async prefetch(queries, first = false) {
    this.#wished = first ? [...new Set([...queries, ...this.#wished])] : queries;
    if (this.#busy) return;
    this.#busy = true;
    for (let query; (query = this.#wished.shift()) !== undefined; ) {
      if (this.#kept.has(query)) continue;
      // The server draws one fragment while the pictures of the one before are loading.
      const earlier = this.#pictures;
      await this.#fetch(query);
      await earlier;
    }
    this.#busy = false;
  }

  /** @param {string} query */
  async #fetch(query) {
    const generation = this.#generation;
    const shelve = (/** @type {string} */ html) => {
      if (html && generation === this.#generation) this.#pictures = this.keep(query, html);
    };
    // A prefetch that fails is simply asked for again when it is needed.
    const coming = this.source.peek(query).then(shelve, () => {});
    this.#coming.set(query, coming);
    await coming;
    this.#coming.delete(query);
  }
}
