/** Reading events and addresses. */

/** @typedef {Record<string, string | number | string[] | null>} Changes */

/** @param {Event} event @param {string} selector */
export function nearest(event, selector) {
  const found = event.target instanceof Element ? event.target.closest(selector) : null;
  return found instanceof HTMLElement ? found : null;
}

/** @param {MouseEvent | KeyboardEvent} event */
export function isPlain(event) {
  return !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
}

/** @param {string} query @param {Changes} changes */
export function changed(query, changes) {
  const parameters = new URLSearchParams(query);
  for (const [name, value] of Object.entries(changes)) {
    parameters.delete(name);
    for (const each of [value ?? []].flat()) parameters.append(name, String(each));
  }
  parameters.sort();
  return String(parameters);
}
