/** The browser's history, which Streamlit writes to as well. */

import { isPlain, nearest } from "./events.js";

export const ADDRESS_CHANGED = "surf-address";
/** The parameters that follow a visitor from page to page. */
const CARRIED = ["method", "workspace"];

/** Makes one action one history entry, however often we or Streamlit write the address for it. */
export function guardHistory() {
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

/** Streamlit runs scripts with its own copy of the address. This renews that, and runs the page. */
export function shareAddress() {
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Opens another page of the app without a reload. @param {URL} url */
export function openPage(url) {
  history.pushState({}, "", url);
  shareAddress();
}

/** Returns the part of a query that follows a visitor to another page. @param {string} query */
export function carried(query) {
  return String(new URLSearchParams([...new URLSearchParams(query)].filter(([name]) => CARRIED.includes(name))));
}

/** Streamlit's menu clears the address. This runs after it, and asks again with what is carried. */
export function carryThroughMenu() {
  let query = "";
  addEventListener("click", () => (query = location.search), true);
  addEventListener("click", (event) => {
    const link = nearest(event, "a[data-testid*=Nav][data-testid$=Link]");
    if (!(link instanceof HTMLAnchorElement) || !isPlain(event)) return;
    const url = new URL(link.href);
    url.search = carried(query);
    if (url.search) openPage(url);
    requestAnimationFrame(closeDrawer);
  });
}

/** On a narrow screen, the menu is a drawer over the page. */
function closeDrawer() {
  const button = document.querySelector("[data-testid=stSidebarCollapseButton] button");
  // A closed drawer keeps its button, off the screen.
  if (button instanceof HTMLElement && button.getBoundingClientRect().right > 0) button.click();
}
