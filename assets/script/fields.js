/** The values of a page's controls, and the text in them that the server does not have yet. */

import { nearest } from "./events.js";

/** The keys with which a browser changes a menu's value without opening it. */
const CHANGES_A_MENU = /^(Arrow.*|Page.*|Home|End|\S)$/u;

/** Shows each control's `data-value`, unless that would undo what the visitor is doing. */
export class Fields {
  /** Text that is being typed, is on its way, or could not be saved, and what it is meant for.
   * @type {Map<HTMLInputElement, {state: "typing" | "saving" | "failed", action?: string}>} */
  #pending = new Map();

  /**
   * @param {HTMLElement} root
   * @param {AbortSignal} signal
   * @param {(control: HTMLInputElement | HTMLSelectElement) => Promise<boolean>} save
   *   Sends a control's value to its action, and resolves to whether it was stored.
   */
  constructor(root, signal, save) {
    this.root = root;
    this.save = save;
    /** @param {string} kind @param {(field: HTMLInputElement, event: Event) => unknown} handle */
    const onText = (kind, handle) => {
      root.addEventListener(kind, (event) => {
        const field = nearest(event, "input[type=text]");
        if (field instanceof HTMLInputElement) handle(field, event);
      }, { signal });
    };
    onText("input", (field) => this.#mark(field, "typing"));
    onText("change", (field) => this.#enter(field));
    // A field reports no change when its text is entered a second time, or is back as it was.
    onText("focusout", (field) => this.#enterAgain(field));
    onText("keydown", (field, event) => {
      if (event instanceof KeyboardEvent && event.key === "Enter") this.#enterAgain(field, "failed");
    });
    root.addEventListener("change", async ({ target }) => {
      if (target instanceof HTMLSelectElement && target.dataset.action && !(await save(target))) this.show();
    }, { signal });
    // A menu that stores its choice must be opened first, or a key meant for the page would choose.
    root.addEventListener("keydown", (event) => {
      const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
      if (nearest(event, "select[data-action]") && CHANGES_A_MENU.test(event.key) && !isShortcut) {
        event.preventDefault();
      }
    }, { signal });
    // Leaving the field would save its text, and take the proposals away in mid-click.
    root.addEventListener("mousedown", (event) => {
      if (nearest(event, ".surf-naming button")) event.preventDefault();
    }, { signal });
  }

  /** Sets every control to what the fragment says. Text that failed is kept unless `movedOn`. */
  show(movedOn = false) {
    for (const [field, { state, action }] of this.#pending) {
      const isAnother = !field.isConnected || field.dataset.action !== action;
      if (isAnother || (movedOn && state === "failed")) this.#pending.delete(field);
    }
    for (const control of this.root.querySelectorAll("input, select")) {
      if (control instanceof HTMLInputElement) {
        control.checked = control.defaultChecked;
        if (!this.#pending.has(control) && !control.matches("[type=range]:active")) reset(control);
      } else if (control instanceof HTMLSelectElement) reset(control);
    }
  }

  /** Throws away what was typed into this field. @param {HTMLInputElement} field */
  discard(field) {
    this.#pending.delete(field);
    reset(field);
  }

  /** Saves the name that is being typed, which only leaving its field does, or drops a search. */
  leave() {
    const field = document.activeElement;
    if (!(field instanceof HTMLInputElement && this.#pending.has(field))) return;
    if (!field.dataset.action) return this.discard(field);
    field.blur();
    field.focus({ preventScroll: true });
  }

  /** @param {HTMLInputElement} field @param {"typing" | "saving" | "failed"} state */
  #mark(field, state) {
    const mark = { state, action: field.dataset.action };
    this.#pending.set(field, mark);
    return mark;
  }

  /** @param {HTMLInputElement} field */
  async #enter(field) {
    if (!field.dataset.action) return void this.#pending.delete(field);
    const mark = this.#mark(field, "saving");
    const isSaved = await this.save(field);
    if (this.#pending.get(field) !== mark) return;
    if (isSaved) this.discard(field);
    else this.#mark(field, "failed");
  }

  /** @param {HTMLInputElement} field @param {string} [only] The one state in which to do it. */
  #enterAgain(field, only) {
    const state = this.#pending.get(field)?.state;
    if (!state || state === "saving" || (only && state !== only)) return;
    if (field.value === field.dataset.value) this.discard(field);
    else this.#enter(field);
  }
}

/** Writing an equal value would move the caret, and lose a drag's `change` event.
 * @param {HTMLInputElement | HTMLSelectElement} control */
function reset(control) {
  const { value } = control.dataset;
  if (value !== undefined && control.value !== value) control.value = value;
}
