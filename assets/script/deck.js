/** The slides of a talk. Python has drawn them all, so this only chooses what is shown. */

const TOUR_STOP_MS = 6000;
const CARDS_HEIGHT = 820;

/** @param {string} selector @param {ParentNode} [within] @returns {HTMLElement[]} */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

const [stage] = all("#stage");
const slides = all(".slide");
const slider = document.querySelector("input");
const stops = slides.flatMap((slide) =>
  Array.from({ length: Number(slide.dataset.steps) }, (_, step) => ({ slide, step })),
);
let at = 0;
let player = 0;

/** @param {number} to */
function go(to) {
  at = Math.max(0, Math.min(stops.length - 1, to));
  const { slide, step } = stops[at];
  for (const each of slides) delete each.dataset.step;
  slide.dataset.step = String(step);
  for (const part of all("[data-on]", slide)) part.hidden = part.dataset.on !== String(step);
  for (const part of all("[data-at]", slide)) part.hidden = part.dataset.at !== slider?.value;
  fit();
}

/** The stage fills the window, and cards with many bars shrink to fit the stage. */
function fit() {
  const scale = Math.min(innerWidth / stage.offsetWidth, innerHeight / stage.offsetHeight);
  stage.style.scale = String(scale);
  for (const cards of all(".cards:not([hidden])", stops[at].slide)) {
    cards.style.setProperty("--room", String(CARDS_HEIGHT / cards.offsetHeight));
  }
}

/** @param {string} choice */
function guess(choice) {
  const { slide, step } = stops[at];
  if (!slide.dataset.answer || step > 0) return;
  slide.dataset.guess = choice;
  slide.dataset.outcome = choice === slide.dataset.answer ? "right" : "wrong";
}

function restart() {
  for (const { dataset } of slides) {
    delete dataset.guess;
    delete dataset.outcome;
  }
  if (slider) slider.value = slider.defaultValue;
  go(0);
}

function stopTour() {
  clearInterval(player);
  player = 0;
  stage.classList.remove("touring");
}

function playTour() {
  go(0);
  stage.classList.add("touring");
  player = setInterval(() => (stops[at + 1].slide === slides[0] ? go(at + 1) : stopTour()), TOUR_STOP_MS);
}

/** In the app, the slides are a frame beside a button that leaves the room. */
function leave() {
  const button = frameElement?.ownerDocument.querySelector(".surf-leave");
  /** @type {HTMLElement | null | undefined} */ (button)?.click();
}

/** @param {number} steps */
function moveSlider(steps) {
  slider?.stepUp(steps);
  go(at);
}

/** @param {string} key @returns {boolean} Whether the key means anything here. */
function press(key) {
  const wasPlaying = player !== 0;
  stopTour();
  if (["arrowright", "arrowdown", "pagedown", " ", "enter"].includes(key)) go(at + 1);
  else if (["arrowleft", "arrowup", "pageup"].includes(key)) go(at - 1);
  else if (key === "home") restart();
  else if (key === "escape") leave();
  else if (key === "1" || key === "2") guess(key);
  else if (["+", "=", "-"].includes(key)) moveSlider(key === "-" ? -1 : 1);
  else if (key === "p" && !wasPlaying) playTour();
  else if (key === "f" && document.fullscreenElement) document.exitFullscreen();
  else if (key === "f") document.documentElement.requestFullscreen();
  else return false;
  return true;
}

addEventListener("resize", fit);
addEventListener("keydown", (event) => {
  const movesSlider = event.target === slider && event.key.startsWith("Arrow");
  if (movesSlider || event.ctrlKey || event.metaKey || event.altKey) return;
  if (press(event.key.toLowerCase())) event.preventDefault();
});
slider?.addEventListener("input", () => go(at));
for (const button of all("button[data-key]")) {
  button.onclick = () => press(String(button.dataset.key).toLowerCase());
}
go(0);
// In the app, the keyboard stays with the page's controls until the slides fill the room.
if (!frameElement || frameElement.closest(".surf-room")) focus();

export {};
