/**
 * Shows the fragment that an address names, and changes the address when a control is used.
 * Python draws every fragment, so there is no maths and no wording here, only these attributes:
 *
 *   data-set     JSON: the parameters that a link, button or control changes. null removes one.
 *   data-value   A control's value. Its `name` is its parameter, left out at `data-default`.
 *   data-near    JSON, on a control: changes to prefetch when the pointer or focus reaches it.
 *   data-key     The key that does what this element's `data-set` says.
 *   data-action  What the server is to do when a button is pressed or a text field changes.
 *   data-figure  JSON: a Plotly chart.
 *
 * On a fragment's root, `data-next` lists changes to prefetch, `data-complete` allows it to be
 * kept, `data-again` says in how many milliseconds to ask again, and a new `data-version` makes
 * the other fragments stale.
 */

/** @typedef {Record<string, string | number | null>} Changes */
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
/**
 * @typedef {object} Plot
 * @property {(element: Element, figure: object) => Promise<unknown>} react
 */

const KEPT_FRAGMENTS = 240;
const SETTLED_MS = 250;
const PLAY_STEP_MS = 450;
const RETRY_MS = 3000;
const ADDRESS_CHANGED = "surf-address";
/** The parameters that follow a visitor from page to page. */
const CARRIED = ["method", "workspace"];

// History

/** Makes one action one history entry, however often we or Streamlit write the address for it. */
function guardHistory() {
  const push = history.pushState.bind(history);
  let acted = false;
  for (const kind of ["pointerdown", "keydown", "click", "change", "drop"]) {
    addEventListener(kind, () => (acted = true), true);
  }
  addEventListener("popstate", () => (acted = false));
  history.pushState = (state, unused, url) => {
    if (acted) push(state, unused, url);
    else history.replaceState(state, unused, url);
    acted = false;
    dispatchEvent(new Event(ADDRESS_CHANGED));
  };
}

/** Opens another page of the app without a reload. @param {URL} url */
function openPage(url) {
  history.pushState({}, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Streamlit's menu clears the address. This runs after it, and asks again with what is carried. */
function carryThroughMenu() {
  let [path, query] = ["", new URLSearchParams()];
  const remember = () => ([path, query] = [location.pathname, new URLSearchParams(location.search)]);
  addEventListener("click", remember, true);
  addEventListener("click", (event) => {
    const link = nearest(event, "a[data-testid$=NavLink]");
    if (!(link instanceof HTMLAnchorElement) || !isPlain(event) || link.pathname === path) return;
    const url = new URL(link.href);
    url.search = String(new URLSearchParams([...query].filter(([name]) => CARRIED.includes(name))));
    if (url.search) openPage(url);
  });
}

// Small helpers

/** @param {Event} event @param {string} selector */
function nearest(event, selector) {
  const found = event.target instanceof Element ? event.target.closest(selector) : null;
  return found instanceof HTMLElement ? found : null;
}

/** @param {MouseEvent | KeyboardEvent} event */
function isPlain(event) {
  return !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
}

/** @param {string} query @param {Changes} changes */
function changed(query, changes) {
  const parameters = new URLSearchParams(query);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) parameters.delete(name);
    else parameters.set(name, String(value));
  }
  parameters.sort();
  return String(parameters);
}

/** @param {string} html */
function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return /** @type {HTMLElement} */ (template.content.firstElementChild);
}

/** Makes `old` like `fresh`, keeping the nodes that stay, and with them focus, hover and drags.
 * @param {ChildNode} old @param {ChildNode} fresh */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement) || !isSameThing(old, fresh)) {
    old.replaceWith(fresh);
    return;
  }
  if (old.dataset.figure) {
    old.dataset.figure = fresh.dataset.figure;
    return;
  }
  // What the visitor has unfolded stays open, and a chart's frame keeps its measures.
  const ours = old.querySelector(":scope > [data-figure]") ? "style" : "open";
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== ours) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, place) => (olds[place] ? morph(olds[place], child) : old.append(child)));
  for (const child of olds.slice(freshes.length)) child.remove();
}

/** A picture that only changed its `src` would stay under the new title until it had loaded.
 * @param {HTMLElement} old @param {HTMLElement} fresh */
function isSameThing(old, fresh) {
  return (
    old.tagName === fresh.tagName &&
    !old.dataset.figure === !fresh.dataset.figure &&
    ["src", "name", "data-action"].every((key) => old.getAttribute(key) === fresh.getAttribute(key))
  );
}

// Charts

/** @type {Promise<Plot> | undefined} */
let plotly;
/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/** @param {HTMLElement} element @param {string} script */
async function drawChart(element, script) {
  plotly ??= new Promise((resolve, reject) => {
    const onload = () => resolve(Reflect.get(window, "Plotly"));
    const tag = { src: script, onload, onerror: reject };
    document.head.append(Object.assign(document.createElement("script"), tag));
  });
  const library = await plotly;
  const figure = element.dataset.figure ?? "";
  const state = `${element.clientWidth} ${figure}`;
  if (drawn.get(element) === state || !element.isConnected) return;
  drawn.set(element, state);
  const { data, layout } = JSON.parse(figure);
  const config = { displayModeBar: false };
  await library.react(element, { data, layout: { ...layout, width: element.clientWidth }, config });
  // Marks that move with K are laid over the plot, since redrawing it would miss frames.
  const area = element.querySelector(".nsewdrag");
  for (const side of ["x", "y", "width", "height"]) {
    element.parentElement?.style.setProperty(`--plot-${side}`, `${area?.getAttribute(side)}px`);
  }
}

// The view

/** The fragments that have been fetched, and those that are worth fetching next. */
class Shelf {
  /** @type {Map<string, {html: string, pictures: HTMLImageElement[]}>} */
  #kept = new Map();
  /** @type {Map<string, Promise<void>>} */
  #coming = new Map();
  /** @type {string[]} */
  #wished = [];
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

  /** Waits for a prefetch of this query, if one is under way. @param {string} query */
  async arrival(query) {
    await this.#coming.get(query);
    return this.get(query);
  }

  /** Keeps the fragment if it is complete, and resolves when its pictures have loaded.
   * @param {string} query @param {string} html */
  async keep(query, html) {
    const fragment = parsed(html);
    this.#kept.delete(query);
    if (!fragment.dataset.complete) return;
    const eager = fragment.querySelectorAll("img:not([loading=lazy], [src^='data:'])");
    const sources = new Set([...eager].map((image) => image.getAttribute("src")));
    const pictures = [...sources].map((src) => Object.assign(new Image(), { src }));
    this.#kept.set(query, { html, pictures });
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
      if (!this.#kept.has(query)) await this.#fetch(query);
    }
    this.#busy = false;
  }

  /** @param {string} query */
  async #fetch(query) {
    const generation = this.#generation;
    let pictures;
    const shelve = (/** @type {string} */ html) => {
      if (html && generation === this.#generation) pictures = this.keep(query, html);
    };
    // A prefetch that fails is simply asked for again when it is needed.
    const coming = this.source.peek(query).then(shelve, () => {});
    this.#coming.set(query, coming);
    await coming;
    this.#coming.delete(query);
    await pictures;
  }
}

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
    root.addEventListener("pointerover", (event) => this.#onApproach(event), options);
    root.addEventListener("focusin", (event) => this.#onApproach(event), options);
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
    pictures.then(() => query === this.wanted && this.shelf.prefetch(nearby));
  }

  /** @param {string} query @param {string} html @param {number} [askAgain] In milliseconds. */
  #display(query, html, askAgain) {
    if (query !== this.wanted) return;
    const arrived = query !== this.shown || !this.#html;
    const focused = this.root.contains(document.activeElement);
    if (html !== this.#html) morph(this.root.children[0], parsed(html));
    [this.shown, this.#html] = [query, html];
    this.root.ariaBusy = null;
    if (arrived) this.#setControls();
    if (focused && !this.root.contains(document.activeElement)) this.#focus("[data-focus]");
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

  /** Once a control has been used, its attributes no longer say what it shows. */
  #setControls() {
    for (const control of this.root.querySelectorAll("input, select")) {
      if (!(control instanceof HTMLInputElement || control instanceof HTMLSelectElement)) continue;
      const value = control.dataset.value;
      if (value !== undefined && control.value !== value) control.value = value;
      if (control instanceof HTMLInputElement) control.checked = control.defaultChecked;
    }
  }

  #watchCharts() {
    this.charts.disconnect();
    for (const chart of this.root.querySelectorAll("[data-figure]")) this.charts.observe(chart);
  }

  /** @param {string} selector */
  #focus(selector) {
    const element = this.root.querySelector(selector);
    if (element instanceof HTMLElement) element.focus({ preventScroll: true });
  }

  /** @param {Event} event */
  #onControl(event) {
    const control = event.target;
    if (!(control instanceof HTMLInputElement || control instanceof HTMLSelectElement)) return;
    const { action, set, default: usual } = control.dataset;
    const finished = event.type === "change";
    if (action && finished) this.#act({ action, typed: control.value });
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
    const { set, action } = target.dataset;
    if (set) this.#go(JSON.parse(set));
    else if (action) this.#act({ action, typed: "" }).then(this.source.started);
    else if (target instanceof HTMLAnchorElement) this.#follow(target);
  }

  /** @param {HTMLAnchorElement} link */
  async #follow(link) {
    const url = new URL(link.href);
    const download = link.getAttribute("download");
    await this.#saving;
    if (download) return this.#download(url, download);
    if (url.origin !== location.origin || !this.source.started) return location.assign(url);
    openPage(url);
    this.root.scrollIntoView();
  }

  /** A plain link would drop the reason when a file can't be made.
   * @param {URL} url @param {string} download */
  async #download(url, download) {
    const response = await fetch(url);
    if (!response.ok) return this.#say(await response.text(), true);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (!isPlain(event) || nearest(event, "input:not([type=checkbox]), select, textarea")) return;
    if (!this.root.querySelector(`[data-key="${CSS.escape(event.key)}"]`)) return;
    event.preventDefault();
    // What a key does is in the fragment, so one that comes early waits for it.
    if (this.shown === this.wanted) this.#press(event.key);
    else if (!event.repeat) this.#keys.push(event.key);
  }

  /** @param {string} key */
  #press(key) {
    const target = this.root.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (target instanceof HTMLElement) this.#go(JSON.parse(target.dataset.set ?? "{}"));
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

  /** @param {Deed} deed */
  #act(deed) {
    const query = this.shown;
    this.shelf.clear();
    const send = async () => {
      try {
        const { html, said, failed } = await this.source.look(query, deed);
        this.shelf.clear();
        this.#receive(query, html);
        if (said) this.#say(said, failed);
      } catch {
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

// The two ways in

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

/** @param {Mounted} data @param {() => void} started @returns {Source} */
function routes({ page, parameters, link, visitor, plotly }, started) {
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
  return { parameters, plotly, started, look, peek: async (query) => (await ask(query, {})).text() };
}

/** @type {WeakMap<HTMLElement, {view: View, identity: string}>} */
const mounted = new WeakMap();
let framed = false;

/**
 * Streamlit calls this at every run. Without data, it only looks after the history.
 * @param {object} component
 * @param {Mounted | null} component.data
 * @param {HTMLElement} component.parentElement
 * @param {(name: string, value: boolean) => void} component.setTriggerValue
 */
export default function mount({ data, parentElement, setTriggerValue }) {
  if (!framed) {
    guardHistory();
    carryThroughMenu();
    framed = true;
  }
  if (!data) return undefined;
  const identity = JSON.stringify([data.page, data.link, data.visitor]);
  const known = mounted.get(parentElement);
  if (known?.identity === identity) {
    known.view.path = location.pathname;
    known.view.refresh();
  } else {
    known?.view.close();
    known?.view.root.remove();
    const root = parentElement.appendChild(document.createElement("div"));
    const source = routes(data, () => setTriggerValue("started", true));
    mounted.set(parentElement, { view: new View(root, source, [data.query, data.html]), identity });
  }
  return () => mounted.get(parentElement)?.view.close();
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
