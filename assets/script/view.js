/**
 * Shows the fragment that an address names, and changes the address when a control is used.
 * Python draws every fragment, so there is no maths and no wording here, only these attributes:
 *
 *   data-set     JSON: the parameters that a link, button or control changes. null removes one.
 *   data-value   A control's value. Its `name` is its parameter, left out at `data-default`.
 *   data-near    JSON, on a control: changes to prefetch when the pointer or focus reaches it.
 *   data-key     The key that presses this element.
 *   data-action  What the server is to do when a button is pressed or a text field changes.
 *   data-then    JSON, beside `data-action`: the changes to make once it is done.
 *   data-pin     JSON: parameters that an action within it first writes into the address.
 *   data-reveal  It is scrolled into view when this changes to something.
 *   data-reload  On a link: it leaves the workspace, so the page is loaded afresh.
 *   data-figure  JSON: a Plotly chart. A mark whose custom data is an address opens it.
 *
 * On a fragment's root, `data-next` lists changes to prefetch, `data-complete` allows it to be
 * kept, `data-again` says in how many milliseconds to ask again, and a new `data-version` makes
 * the other fragments stale.
 */

import { drawChart } from "./charts.js";
import { changed, isPlain, nearest } from "./events.js";
import { ADDRESS_CHANGED, openPage } from "./history.js";
import { morph, parsed } from "./morph.js";
import { Shelf } from "./shelf.js";
import { allowZoom } from "./zoom.js";

/** @import { Changes } from "./events.js" */
/** @import { Deed, Source } from "./shelf.js" */

const SETTLED_MS = 250;
const PLAY_STEP_MS = 450;
const RETRY_MS = 3000;

/** One page. `wanted` is the query last asked for, and no answer to an earlier one is shown. */
export class View {
  wanted = "";
  shown = "";
  path = location.pathname;
  #html = "";
  #version = "";
  #timer = 0;
  #player = 0;
  #asking = false;
  #pressed = "";
  /** @type {string[]} */
  #keys = [];
  /** The actions of fields whose text could not be saved. @type {Set<string>} */
  #unsaved = new Set();
  /** @type {Promise<unknown>} */
  #saving = Promise.resolve();
  #listening = new AbortController();

  /** @param {HTMLElement} root @param {Source} source @param {[string, string]} [first] */
  constructor(root, source, first) {
    this.root = root;
    this.source = source;
    this.shelf = new Shelf(source);
    this.root.classList.add("surf-view");
    this.root.innerHTML = '<div></div><p class="surf-said" role="status"></p>';
    this.charts = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting && target instanceof HTMLElement) drawChart(target, source.plotly);
      }
    });
    this.sizes = new ResizeObserver(() => this.#watchCharts());
    this.sizes.observe(root);
    this.#listen();
    this.wanted = this.#known(location.search);
    if (first && this.#known(first[0]) === this.wanted) this.#receive(this.wanted, first[1]);
    else this.#show(this.wanted);
  }

  close() {
    this.#listening.abort();
    this.charts.disconnect();
    this.sizes.disconnect();
    this.shelf.prefetch([]);
    this.#stopPlaying();
    clearTimeout(this.#timer);
  }

  /** Asks the server about the wanted view, which also tells it what work is needed. */
  async refresh() {
    clearTimeout(this.#timer);
    if (this.#asking || this.#listening.signal.aborted) return;
    this.#asking = true;
    const query = this.wanted;
    try {
      const saving = this.#saving;
      await saving;
      const early = this.shown === query ? undefined : await this.shelf.arrival(query);
      if (early) this.#display(query, early, SETTLED_MS);
      else {
        const { html } = await this.source.look(query);
        if (saving === this.#saving) this.#receive(query, html);
        else this.#later(0);
      }
      this.root.classList.remove("surf-cut-off");
    } catch {
      this.root.classList.add("surf-cut-off");
      this.#later(RETRY_MS);
    }
    this.#asking = false;
    if (this.wanted !== query) this.#show(this.wanted);
  }

  #listen() {
    const { root } = this;
    const options = { signal: this.#listening.signal };
    const follow = () => {
      const query = this.#known(location.search);
      if (location.pathname === this.path && query !== this.wanted) this.#show(query);
    };
    addEventListener(ADDRESS_CHANGED, follow, options);
    addEventListener("popstate", () => (this.#stopPlaying(), follow()), options);
    addEventListener("keydown", (event) => this.#onKey(event), options);
    addEventListener("pagehide", () => this.#leaveField(), options);
    root.addEventListener("click", (event) => this.#onClick(event), options);
    root.addEventListener("input", (event) => this.#onControl(event), options);
    root.addEventListener("change", (event) => this.#onControl(event), options);
    root.addEventListener("keydown", (event) => event.key === "Enter" && this.#retry(event), options);
    root.addEventListener("focusout", (event) => this.#retry(event), options);
    root.addEventListener("pointerover", (event) => this.#onApproach(event), options);
    root.addEventListener("focusin", (event) => this.#onApproach(event), options);
    allowZoom(root, options.signal);
  }

  /** The parameters that this page reads, in order. @param {string} query */
  #known(query) {
    const all = [...new URLSearchParams(query)];
    return changed("", Object.fromEntries(all.filter(([n]) => this.source.parameters.includes(n))));
  }

  /** @param {Changes} changes */
  #go(changes) {
    const query = changed(this.wanted, changes);
    if (query !== this.wanted) this.#show(query);
    if (query === this.#known(location.search)) return;
    const url = new URL(location.href);
    for (const name of this.source.parameters) url.searchParams.delete(name);
    url.search = changed(url.search, Object.fromEntries(new URLSearchParams(query)));
    history.pushState({}, "", url);
  }

  /** @param {string} query */
  #show(query) {
    this.wanted = query;
    const html = this.shelf.get(query);
    if (html) this.#display(query, html, SETTLED_MS);
    else {
      this.root.ariaBusy = "true";
      this.shelf.prefetch([]);
      this.refresh();
    }
  }

  /** Takes a fragment that the server has just drawn. @param {string} query @param {string} html */
  #receive(query, html) {
    const { again, next, version = "" } = parsed(html).dataset;
    if (version !== this.#version) this.shelf.clear();
    this.#version = version;
    const pictures = this.shelf.keep(query, html);
    if (query !== this.wanted) return;
    this.#display(query, html, again ? Number(again) : undefined);
    const nearby = JSON.parse(next ?? "[]").map((/** @type {Changes} */ c) => changed(query, c));
    pictures.then(() => {
      if (query === this.wanted) this.shelf.prefetch(nearby);
    });
  }

  /** @param {string} query @param {string} html @param {number} [askAgain] In milliseconds. */
  #display(query, html, askAgain) {
    if (query !== this.wanted) return;
    const arrived = query !== this.shown || !this.#html;
    const focused = this.root.contains(document.activeElement);
    const field = document.activeElement?.closest(".surf-naming")?.querySelector("input");
    const revealed = this.#toReveal()?.dataset.reveal;
    const isFirst = !this.#html;
    if (html !== this.#html) morph(this.root.children[0], this.shelf.take(query, html));
    [this.shown, this.#html] = [query, html];
    this.root.ariaBusy = null;
    this.#setControls(!arrived);
    if (focused && !this.root.contains(document.activeElement)) {
      const heir = field?.isConnected ? field : this.root.querySelector("[data-focus]");
      if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
    }
    if (!isFirst) this.#reveal(revealed);
    this.#watchCharts();
    if (askAgain !== undefined) this.#later(askAgain);
    const key = this.#keys.shift();
    if (key) this.#press(key);
  }

  /** @param {number} milliseconds */
  #later(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.refresh(), milliseconds);
  }

  /** Shows each control's `data-value`. While `typing`, a field in use or unsaved keeps its text. */
  #setControls(typing = false) {
    for (const control of this.root.querySelectorAll("input, select")) {
      if (!(control instanceof HTMLInputElement || control instanceof HTMLSelectElement)) continue;
      const value = control.dataset.value;
      const isInUse = control instanceof HTMLInputElement && control === document.activeElement;
      const isTyped = typing && (isInUse || this.#unsaved.has(control.dataset.action ?? ""));
      if (value !== undefined && control.value !== value && !isTyped) control.value = value;
      if (control instanceof HTMLInputElement) control.checked = control.defaultChecked;
    }
  }

  #watchCharts() {
    this.charts.disconnect();
    for (const chart of this.root.querySelectorAll("[data-figure]")) this.charts.observe(chart);
  }

  #toReveal() {
    return /** @type {HTMLElement | null} */ (this.root.querySelector("[data-reveal]"));
  }

  /** @param {string | undefined} before */
  #reveal(before) {
    const element = this.#toReveal();
    if (!element?.dataset.reveal || element.dataset.reveal === before) return;
    const { top } = element.getBoundingClientRect();
    if (top < 0 || top > innerHeight * 0.6) element.scrollIntoView();
  }

  /** @param {Event} event */
  #onControl(event) {
    const control = event.target;
    if (!(control instanceof HTMLInputElement || control instanceof HTMLSelectElement)) return;
    const { action, set, default: usual } = control.dataset;
    const finished = event.type === "change";
    if (action && finished) this.#act({ action, typed: control.value }, control);
    if (set === undefined) return;
    const off = control instanceof HTMLInputElement && control.type === "checkbox" && !control.checked;
    const value = off || control.value === usual ? null : control.value;
    const changes = { ...JSON.parse(set), [control.name]: value };
    this.#stopPlaying();
    // Browsers limit how often an address may change, so a drag writes it only when it ends.
    if (finished) this.#go(changes);
    else if (control.type === "range") this.#show(changed(this.wanted, changes));
  }

  /** @param {MouseEvent} event */
  #onClick(event) {
    const target = nearest(event, "a[href], button");
    if (!target || !isPlain(event)) return;
    event.preventDefault();
    // The first click of a double click may have put another button under the pointer.
    const label = target.ariaLabel ?? target.textContent ?? "";
    if (event.detail > 1 && (label !== this.#pressed || target.dataset.once)) return;
    this.#pressed = label;
    this.#leaveField();
    if (target.matches(".surf-play")) return this.#player ? this.#stopPlaying() : this.#play();
    this.#stopPlaying();
    if (target.dataset.set || target.dataset.action) this.#use(target);
    else if (target instanceof HTMLAnchorElement) this.#follow(target);
    else if (target instanceof HTMLButtonElement && target.name) {
      const also = JSON.parse(nearest(event, "[data-set]")?.dataset.set ?? "{}");
      this.#go({ ...also, [target.name]: target.value });
    }
  }

  /** @param {HTMLElement} target */
  async #use(target) {
    const { set, action, then } = target.dataset;
    if (!action) return this.#go(JSON.parse(set ?? "{}"));
    const acting = this.#act({ action, typed: "" }, target);
    if (then) this.#go(JSON.parse(then));
    else if (action.startsWith("start-")) acting.then(this.source.started);
  }

  /** @param {HTMLAnchorElement} link */
  async #follow(link) {
    const url = new URL(link.href);
    const download = link.getAttribute("download");
    await this.#saving;
    if (download) return this.#download(url, download);
    if (link.dataset.reload || !this.source.started) return location.assign(url);
    openPage(url);
    this.root.scrollIntoView();
  }

  /** A plain link would drop the reason when a file can't be made.
   * @param {URL} url @param {string} download */
  async #download(url, download) {
    try {
      const response = await fetch(url);
      if (!response.ok) return this.#say(await response.text(), true);
      const href = URL.createObjectURL(await response.blob());
      Object.assign(document.createElement("a"), { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch {
      this.#say(this.root.querySelector(".surf-cut-short")?.textContent ?? "", true);
    }
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (!isPlain(event) || nearest(event, "input:not([type=checkbox]), select, textarea")) return;
    const target = this.root.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
    if (!target || (event.repeat && target.matches("[data-once]"))) return;
    event.preventDefault();
    // What a key does is in the fragment, so one that comes early waits for it.
    if (this.shown === this.wanted) this.#press(event.key);
    else if (!event.repeat) this.#keys.push(event.key);
  }

  /** @param {string} key */
  #press(key) {
    const target = this.root.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (target instanceof HTMLElement) this.#use(target);
  }

  /** @param {Event} event */
  #onApproach(event) {
    const target = nearest(event, "[data-near], :is(a, button)[data-set]");
    if (!target || this.shown !== this.wanted) return;
    /** @type {Changes[]} */
    const likely = JSON.parse(target.dataset.near ?? `[${target.dataset.set}]`);
    this.shelf.prefetch(likely.map((changes) => changed(this.wanted, changes)), true);
  }

  /** A tap on a link does not always take the focus, and only leaving a field saves it. */
  #leaveField() {
    const field = document.activeElement;
    if (field instanceof HTMLInputElement && field.dataset.action) field.blur();
  }

  /** A field reports no change when its text is entered a second time. @param {Event} event */
  #retry({ target }) {
    if (!(target instanceof HTMLInputElement)) return;
    const action = target.dataset.action;
    if (action && this.#unsaved.has(action)) this.#act({ action, typed: target.value }, target);
  }

  /** @param {Deed} deed @param {HTMLElement} element */
  #act(deed, element) {
    const pin = element.closest("[data-pin]")?.getAttribute("data-pin");
    if (pin && this.shown === this.wanted) {
      this.shown = this.wanted = changed(this.shown, JSON.parse(pin));
      history.replaceState({}, "", `?${changed(location.search, JSON.parse(pin))}`);
    }
    const query = this.shown;
    this.#unsaved.delete(deed.action);
    this.shelf.clear();
    const send = async () => {
      try {
        const { html, said, failed } = await this.source.look(query, deed);
        this.shelf.clear();
        if (failed) this.#unsaved.add(deed.action);
        this.#receive(query, html);
        if (said) this.#say(said, failed);
      } catch {
        this.#unsaved.add(deed.action);
        this.#say(this.root.querySelector(".surf-unsaved")?.textContent ?? "", true);
      }
    };
    return (this.#saving = this.#saving.then(send));
  }

  /** @param {string} text */
  #say(text, failed = false) {
    const line = Object.assign(document.createElement("span"), { textContent: text });
    line.classList.toggle("surf-failed", failed);
    this.root.children[1].replaceChildren(line);
  }

  /** Steps the slider to its end, waiting at each K until its cards are there. */
  #play() {
    let first = true;
    const step = () => {
      const slider = this.root.querySelector("input[type=range]");
      if (!(slider instanceof HTMLInputElement)) return this.#stopPlaying();
      const page = /** @type {HTMLElement} */ (this.root.children[0]).dataset;
      if (!first && (this.shown !== this.wanted || (!page.complete && page.again))) return;
      const atEnd = slider.value === slider.max;
      if (!first && (atEnd || !page.complete)) return this.#stopPlaying();
      const value = atEnd ? slider.min : String(Number(slider.value) + 1);
      first = false;
      const also = JSON.parse(slider.dataset.set ?? "{}");
      this.#go({ ...also, [slider.name]: value === slider.dataset.default ? null : value });
    };
    this.#player = setInterval(step, PLAY_STEP_MS);
    this.root.classList.add("surf-playing");
    step();
  }

  #stopPlaying() {
    clearInterval(this.#player);
    this.#player = 0;
    this.root.classList.remove("surf-playing");
  }
}
