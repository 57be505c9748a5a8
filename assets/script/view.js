/**
 * Shows the fragment that an address names, and changes the address when a control is used.
 * Python draws every fragment, so there is no maths and no wording here, only these attributes:
 *
 *   data-set     JSON: the parameters that a link, button or control changes. null removes one,
 *                and a list repeats it.
 *   data-value   A control's value. Its `name` is its parameter, left out at `data-default`.
 *   data-near    JSON, on a control: changes to prefetch when the pointer or focus reaches it.
 *   data-key     The key that presses this element.
 *   data-once    A double click or a held key presses it only once.
 *   data-action  What the server is to do when a button is pressed or a text field changes.
 *   data-then    JSON, beside `data-action`: the changes to make once it is done.
 *   data-starts  Beside `data-action`: it starts a job, which the frame is to show.
 *   data-pin     JSON: parameters that an action within it first writes into the address.
 *   data-undo    JSON: the deed that takes back an action within it. `.surf-undo` sends the latest.
 *   data-reveal  It is scrolled into view when this changes to something.
 *   data-reload  On a link: it leaves the workspace, so the page is loaded afresh.
 *   data-figure  JSON: a Plotly chart. A mark whose custom data is an address opens it.
 *
 * On a fragment's root, `data-next` lists changes to prefetch, `data-complete` allows it to be
 * kept, `data-again` says in how many milliseconds to ask again, and a new `data-version` makes
 * the other fragments stale.
 */

import { drawChart } from "./charts.js";
import { allowErasing } from "./erase.js";
import { changed, isPlain, nearest } from "./events.js";
import { Fields } from "./fields.js";
import { ADDRESS_CHANGED, openPage } from "./history.js";
import { morph, parsed } from "./morph.js";
import { Shelf } from "./shelf.js";
import { allowUploads } from "./upload.js";
import { allowZoom } from "./zoom.js";

/** @import { Changes } from "./events.js" */
/** @import { Deed, Source } from "./shelf.js" */

const SETTLED_MS = 250;
const CATCH_UP_MS = 200;
const PLAY_STEP_MS = 450;
const RETRY_MS = 3000;
const KEEPS_KEYS = "input:not([type=checkbox], [type=radio], [type=range]), select:not([data-action]), textarea";

/** One page. `wanted` is the query last asked for, and no answer to an earlier one is shown. */
export class View {
  wanted = "";
  shown = "";
  path = location.pathname;
  #html = "";
  #version = "";
  #timer = 0;
  #player = 0;
  /** Brings the folded parts of cards up to date. */
  #catchUp = () => {};
  #catchUpTimer = 0;
  #asking = false;
  /** The label of what was last clicked. */
  #pressed = "";
  /** The action that was under the pointer when it went down. @type {string | undefined} */
  #aimedAt;
  /** The keys that were pressed before their fragment was there. @type {string[]} */
  #keys = [];
  /** What takes back each action, with the view that it was taken on. @type {[string, Deed][]} */
  #undos = [];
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
    this.fields = new Fields(root, this.#listening.signal, (control) => this.#act(control, control.value));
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
      if (location.pathname !== this.path || query === this.wanted) return;
      [this.wanted, this.#keys] = [query, []];
      this.fields.leave();
      this.#show(query);
    };
    addEventListener(ADDRESS_CHANGED, follow, options);
    addEventListener("popstate", () => (this.#stopPlaying(), follow()), options);
    addEventListener("keydown", (event) => this.#onKey(event), options);
    addEventListener("pagehide", () => this.fields.leave(), options);
    root.addEventListener("pointerdown", (event) => {
      this.#aimedAt = nearest(event, "[data-action]")?.dataset.action;
    }, options);
    root.addEventListener("click", (event) => this.#onClick(event), options);
    root.addEventListener("click", (event) => nearest(event, "summary") && this.#catchUp(), options);
    root.addEventListener("input", (event) => this.#onControl(event), options);
    root.addEventListener("change", (event) => this.#onControl(event), options);
    root.addEventListener("pointerover", (event) => this.#onApproach(event), options);
    root.addEventListener("focusin", (event) => this.#onApproach(event), options);
    allowZoom(root, options.signal);
    const go = (/** @type {Changes} */ changes) => (this.#stopPlaying(), this.#go(changes));
    allowErasing(root, options.signal, go);
    allowUploads(root, options.signal, go, (problem) => this.#say(problem, true));
  }

  /** The parameters that this page reads, in order. @param {string} query */
  #known(query) {
    return changed("", this.#values(query));
  }

  /** Returns every value of each parameter that this page reads. @param {string} query */
  #values(query) {
    const all = new URLSearchParams(query);
    return Object.fromEntries(this.source.parameters.map((name) => [name, all.getAll(name)]));
  }

  /** @param {Changes} changes @param {string} from */
  #go(changes, from = this.wanted) {
    const query = changed(from, changes);
    if (query !== this.wanted) this.#show(query);
    if (query === this.#known(location.search)) return;
    const url = new URL(location.href);
    url.search = changed(url.search, this.#values(query));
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
    const fragment = parsed(html);
    const { again, next, version = "" } = fragment.dataset;
    if (version !== this.#version) this.shelf.clear();
    this.#version = version;
    const pictures = this.shelf.keep(query, html, fragment);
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
    const revealed = this.#html ? this.#toReveal().map((each) => each.dataset.reveal) : undefined;
    if (html !== this.#html) this.#morph(this.shelf.take(query, html));
    [this.shown, this.#html] = [query, html];
    this.root.ariaBusy = null;
    this.fields.show(arrived);
    if (revealed) this.#reveal(revealed);
    this.#watchCharts();
    if (askAgain !== undefined) this.#later(askAgain);
    while (this.#keys.length && this.shown === this.wanted) {
      const target = this.#keyed(this.#keys.shift() ?? "");
      if (target) this.#use(target);
    }
  }

  /** Changes what is in sight at once, and the rest when the visitor pauses or unfolds it.
   * @param {HTMLElement} fragment */
  #morph(fragment) {
    this.#catchUp = morph(this.root.children[0], fragment);
    clearTimeout(this.#catchUpTimer);
    this.#catchUpTimer = setTimeout(this.#catchUp, CATCH_UP_MS);
  }

  /** @param {number} milliseconds */
  #later(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.refresh(), milliseconds);
  }

  #watchCharts() {
    this.charts.disconnect();
    for (const chart of this.root.querySelectorAll("[data-figure]")) this.charts.observe(chart);
  }

  #toReveal() {
    return /** @type {HTMLElement[]} */ ([...this.root.querySelectorAll("[data-reveal]")]);
  }

  /** Brings what is new into sight: all of it if it fits, and otherwise its top.
   * @param {(string | undefined)[]} before */
  #reveal(before) {
    const element = this.#toReveal().findLast(({ dataset }, at) => dataset.reveal && dataset.reveal !== before[at]);
    if (!element) return;
    const { top, height } = element.getBoundingClientRect();
    if (height < innerHeight * 0.8) element.scrollIntoView({ block: "nearest" });
    else if (top < 0 || top > innerHeight * 0.6) element.scrollIntoView();
  }

  /** @param {Event} event */
  #onControl(event) {
    const control = event.target;
    if (!(control instanceof HTMLInputElement || control instanceof HTMLSelectElement)) return;
    const { set, default: usual } = control.dataset;
    const finished = event.type === "change";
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
    const target = nearest(event, "a[href]:not([target]), button");
    if (!target || !isPlain(event)) return;
    event.preventDefault();
    // The first click of a double click may have put another button under the pointer.
    const label = target.ariaLabel ?? target.textContent ?? "";
    if (event.detail > 1 && (label !== this.#pressed || target.dataset.once)) return;
    // So may an answer that came between the press and the release.
    if (event.detail > 0 && target.dataset.action && target.dataset.action !== this.#aimedAt) return;
    [this.#pressed, this.#keys] = [label, []];
    const nameField = target.closest(".surf-naming")?.querySelector("input");
    if (nameField) this.fields.discard(nameField);
    // A tap on a link does not always take the focus.
    this.fields.leave();
    if (target.matches(".surf-play")) return this.#player ? this.#stopPlaying() : this.#play();
    this.#stopPlaying();
    if (target.matches("[data-set], [data-action], .surf-undo")) this.#use(target);
    else if (target instanceof HTMLAnchorElement) this.#follow(target);
    else if (target instanceof HTMLButtonElement && target.name) {
      const also = JSON.parse(nearest(event, "[data-set]")?.dataset.set ?? "{}");
      this.#go({ ...also, [target.name]: target.value });
    }
  }

  /** @param {HTMLElement} target */
  #use(target) {
    const { set, action, then, starts } = target.dataset;
    if (target.matches(".surf-undo")) return this.#undo(target);
    if (!action) return this.#go(JSON.parse(set ?? "{}"));
    const acting = this.#act(target);
    if (then) this.#go(JSON.parse(then));
    else if (starts) acting.then(this.source.started);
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
    if (event.repeat && event.key === "Enter" && nearest(event, "[data-once]")) event.preventDefault();
    const arrowed = event.key.startsWith("Arrow") ? ", [type=radio], [type=range]" : "";
    if (!isPlain(event) || nearest(event, KEEPS_KEYS + arrowed)) return;
    const target = this.#keyed(event.key);
    if (!target || (event.repeat && target.dataset.once)) return;
    event.preventDefault();
    if (this.shown === this.wanted || target.matches(".surf-undo")) this.#use(target);
    // An early step waits for its fragment. An early action is dropped: nobody has seen its subject.
    else if (!event.repeat && !target.dataset.action) this.#keys.push(event.key);
  }

  /** Returns the element that this key presses. @param {string} key @returns {HTMLElement | null} */
  #keyed(key) {
    return this.root.querySelector(`[data-key="${CSS.escape(key)}"]`);
  }

  /** @param {Event} event */
  #onApproach(event) {
    const target = nearest(event, "[data-near], :is(a, button)[data-set]");
    if (!target || this.shown !== this.wanted) return;
    /** @type {Changes[]} */
    const likely = JSON.parse(target.dataset.near ?? `[${target.dataset.set}]`);
    this.shelf.prefetch(likely.map((changes) => changed(this.wanted, changes)), true);
  }

  /** Does an element's action, and resolves to whether that worked. @param {HTMLElement} element */
  #act(element, typed = "") {
    const pin = element.closest("[data-pin]")?.getAttribute("data-pin");
    if (pin && this.shown === this.wanted) {
      this.shown = this.wanted = changed(this.shown, JSON.parse(pin));
      history.replaceState({}, "", `?${changed(location.search, JSON.parse(pin))}`);
    }
    const undo = element.closest("[data-undo]")?.getAttribute("data-undo");
    if (undo) this.#undos.push([this.shown, JSON.parse(undo)]);
    return this.#send(this.shown, { action: element.dataset.action ?? "", typed });
  }

  /** Takes back the latest action, and returns to the view of it. @param {HTMLElement} button */
  async #undo(button) {
    const last = this.#undos.pop();
    if (!last) return this.#say(button.dataset.nothing ?? "");
    const sending = this.#send(...last);
    this.#keys = [];
    this.#go({}, last[0]);
    if (!(await sending)) this.#undos.push(last);
  }

  /** Sends a deed after all earlier ones. @param {string} query @param {Deed} deed */
  #send(query, deed) {
    this.shelf.clear();
    const sent = this.#saving.then(async () => {
      try {
        const { html, said, failed } = await this.source.look(query, deed);
        this.shelf.clear();
        this.#receive(query, html);
        if (said) this.#say(said, failed);
        return !failed;
      } catch {
        this.#say(this.root.querySelector(".surf-unsaved")?.textContent ?? "", true);
        return false;
      }
    });
    this.#saving = sent;
    return sent;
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
