// The source page's keys and line ranges. Keys press the element that has them as its `data-key`.

/** @typedef {{ first: number, last: number }} Lines */

const listing = element("#listing", HTMLElement);
/** The static site has none. */
const lineInput = document.querySelector("#line-form [name=number]");
const missMap = document.querySelector("#miss-map");

/** @type {Lines[]} */
const misses = Array.from(missMap?.children ?? [], (link) => ({
  first: Number(link.getAttribute("href")?.slice("#L".length)),
  last: Number(link.getAttribute("data-last")),
}));

/** @type {Lines | undefined} */
let selected;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function element(selector, type) {
  const found = document.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`The page has no ${selector}.`);
}

/** @returns {HTMLElement[]} */
function rows() {
  return Array.from(listing.querySelectorAll(":scope > div > div"));
}

/**
 * @param {Element} row
 * @returns {number}
 */
function numberOf(row) {
  return Number(row.id.slice("L".length));
}

/**
 * Marks the lines, and returns the first row at or after them: without the text, only relevant lines have rows.
 * @param {Lines} lines
 * @returns {HTMLElement | undefined}
 */
function mark(lines) {
  selected = lines;
  if (lineInput instanceof HTMLInputElement) lineInput.valueAsNumber = lines.first;
  const position = misses.findIndex((miss) => miss.first <= lines.first && lines.first <= miss.last) + 1;
  const inFile = `at miss ${Number(listing.dataset.missesBefore) + position} of ${listing.dataset.misses}`;
  element("#miss-position", HTMLElement).textContent = position ? inFile : "";
  for (const row of listing.querySelectorAll(".selected")) row.classList.remove("selected");
  const onward = rows().filter((row) => numberOf(row) >= lines.first);
  for (const row of onward) row.classList.toggle("selected", numberOf(row) <= lines.last);
  return onward[0];
}

/**
 * @param {Lines} lines
 * @returns {HTMLElement | undefined}
 */
function select(lines) {
  history.replaceState(null, "", lines.last > lines.first ? `#L${lines.first}-L${lines.last}` : `#L${lines.first}`);
  return mark(lines);
}

/** @param {HTMLElement | undefined} row */
function reveal(row) {
  if (!row) return;
  row.tabIndex = -1;
  row.focus({ preventScroll: true });
  row.scrollIntoView();
}

/**
 * @param {number} one
 * @param {number} other
 * @returns {Lines}
 */
function between(one, other) {
  return { first: Math.min(one, other), last: Math.max(one, other) };
}

function showLineDetails() {
  if (lineInput instanceof HTMLInputElement) lineInput.form?.requestSubmit();
}

function followAddress() {
  const [, start, end = start] = /^#L(\d{1,9})(?:-L?(\d{1,9}))?$/.exec(location.hash) ?? [];
  if (!Number(start)) return;
  const lines = between(Number(start), Number(end) || Number(start));
  if (lines.first >= Number(listing.dataset.from) && lines.first < Number(listing.dataset.until ?? Infinity)) {
    reveal(mark(lines));
    return;
  }
  // The line is on another page of a very long file.
  const address = new URL(location.href);
  address.searchParams.set("from", String(Math.max(1, lines.first - 100)));
  location.replace(address);
}

/**
 * The selected line while it is on the screen, and else a place just above the first line that is.
 * @returns {number}
 */
function readersLine() {
  const top = element(".source > header", HTMLElement).getBoundingClientRect().bottom;
  const chosen = listing.querySelector(".selected")?.getBoundingClientRect();
  if (selected && chosen && chosen.bottom > top && chosen.top < innerHeight) return selected.first;
  /** @type {(part: Element) => boolean} */
  const reachesScreen = (part) => part.getBoundingClientRect().bottom > top;
  // Asking each row would make the browser lay out the blocks that it has skipped.
  const row = Array.from(Array.from(listing.children).find(reachesScreen)?.children ?? []).find(reachesScreen);
  return row ? numberOf(row) - 0.5 : Infinity;
}

/** @param {"n" | "b"} key Both go round at the end of the file. */
function goToMiss(key) {
  const at = readersLine();
  const [near, elsewhere, round] =
    key === "n"
      ? [misses.find(({ first }) => first > at), listing.dataset.nextMiss, misses.at(0)]
      : [misses.findLast(({ first }) => first < at), listing.dataset.previousMiss, misses.at(-1)];
  const miss = near ?? (elsewhere ? undefined : round);
  if (miss) reveal(select(miss));
  else if (elsewhere) {
    history.replaceState(null, "", elsewhere);
    followAddress();
  }
}

/** Makes the map span the page instead of the listing, so that its marks line up with the scrollbar. */
function alignMissMap() {
  const { top, height } = listing.getBoundingClientRect();
  const rowsPerPixel = rows().length / height;
  const pageHeight = document.documentElement.scrollHeight;
  missMap?.setAttribute("viewBox", `0 ${-(top + scrollY) * rowsPerPixel} 1 ${pageHeight * rowsPerPixel}`);
}

listing.addEventListener("click", (event) => {
  const { target } = event;
  if (!(target instanceof HTMLElement) || !target.matches("div > a, div > span") || !target.parentElement) return;
  if (event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const number = numberOf(target.parentElement);
  select(between(event.shiftKey ? (selected?.first ?? number) : number, number));
  if (target.matches("span")) showLineDetails();
});

document.addEventListener("click", (event) => {
  const key = event.target instanceof Element && event.target.closest("[data-key]")?.getAttribute("data-key");
  if (key === "?") element("#keys", HTMLDialogElement).showModal();
  if (key !== "n" && key !== "b") return;
  event.preventDefault();
  goToMiss(key);
});

document.addEventListener("keydown", (event) => {
  // Many keyboards need AltGr, which is Ctrl and Alt, or Option for a bracket.
  if (event.metaKey || (event.ctrlKey && !event.altKey)) return;
  if (event.target instanceof Element && event.target.closest("input, select, dialog")) return;
  if (event.key === "i" && selected) showLineDetails();
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  control.click();
});

addEventListener("hashchange", followAddress);
followAddress();
if (missMap) new ResizeObserver(alignMissMap).observe(document.body);
