// Conveniences on top of pages that work without them.
// A form with `data-live` updates its page or dialog in place, as does the passing of time with `data-refreshes`.

const REFRESH_MILLISECONDS = 3000;
const TYPING_MILLISECONDS = 200;

/** The address that the page shows, without its fragment. */
let shownAddress = location.pathname + location.search;
/** The update that a live form asked for last, until it is done. @type {Promise<void> | undefined} */
let pendingUpdate;
let updateCount = 0;
/** The field whose typing made the newest entry in the history. @type {Element | undefined} */
let typedField;

document.addEventListener("click", async (event) => {
  const { target } = event;
  if (!(target instanceof HTMLElement)) return;
  if (target instanceof HTMLAnchorElement && !event.ctrlKey && !event.metaKey) {
    if (target.matches("[data-dialog]")) {
      event.preventDefault();
      await showInDialog(target.href);
    } else if (pendingUpdate && target.matches("thead a")) {
      // The update puts what was just typed into the heading's address.
      event.preventDefault();
      await updatesDone();
      location.assign(target.href);
    }
  }
  if (target.matches("[data-back]")) history.back();
  if (target.matches("[data-close]")) target.closest("dialog")?.close();
  if (target.matches("[data-copy]")) await copy(target);
});

// The server never sees a fragment such as `#L6`, so the way back from signing in is given it here.
document.addEventListener("click", ({ target }) => {
  if (!location.hash || !(target instanceof HTMLAnchorElement) || target.pathname !== "/-/login") return;
  target.search = String(new URLSearchParams({ next: location.pathname + location.search + location.hash }));
});

for (const type of ["input", "change"]) {
  document.addEventListener(type, ({ target }) => {
    if (!(target instanceof HTMLInputElement || target instanceof HTMLSelectElement)) return;
    const isTyped = !target.matches("select, [type=checkbox]");
    if (!target.form?.matches("[data-live]") || isTyped !== (type === "input")) return;
    requestUpdate(target.form, isTyped ? target : undefined);
  });
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.matches("[data-live], [data-dialog]")) return;
  event.preventDefault();
  if (form.matches("[data-live]")) requestUpdate(form);
  else await showInDialog(addressOf(form));
});

addEventListener("popstate", () => {
  if (shownAddress !== location.pathname + location.search) location.reload();
});

// Chromium keeps even a `no-store` page in memory for Back, though its reader may have signed out since.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted || !document.querySelector("a[href='/-/account']")) return;
  document.body.replaceChildren();
  location.reload();
});

// Back can bring a page from memory, with choices that were made on the way out of it.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const form of document.forms) if (form.method === "get" && form.autocomplete === "off") form.reset();
});

refreshLater();

/** Keeps a page of work in progress up to date, without moving the reader. */
function refreshLater() {
  if (!document.querySelector("main[data-refreshes]")) return;
  setTimeout(async () => {
    // The server may be restarting, so a failure only means another try.
    const address = shownAddress;
    const fresh = !document.hidden && (await fetchPart(address, "main"));
    if (fresh && address === shownAddress) showMain(fresh);
    refreshLater();
  }, REFRESH_MILLISECONDS);
}

/**
 * @param {HTMLFormElement} form
 * @returns {string}
 */
function addressOf(form) {
  const address = new URL(form.action);
  address.search = address.hash = "";
  for (const [name, value] of new FormData(form)) if (value) address.searchParams.set(name, String(value));
  return address.href;
}

/**
 * @param {HTMLFormElement} form
 * @param {Element} [field] The one that is being typed in.
 */
function requestUpdate(form, field) {
  pendingUpdate = update(form, field, ++updateCount);
}

/**
 * @param {HTMLFormElement} form
 * @param {Element | undefined} field
 * @param {number} number A later update takes this one's place.
 */
async function update(form, field, number) {
  await new Promise((resume) => setTimeout(resume, field ? TYPING_MILLISECONDS : 0));
  if (number !== updateCount) return;
  const [address, dialog] = [addressOf(form), form.closest("#dialog [data-dialog-title]")];
  const fresh = await fetchPart(address, dialog ? "[data-dialog-title]" : "main");
  if (number !== updateCount) return;
  pendingUpdate = undefined;
  if (!fresh) return location.assign(address);
  if (dialog) return makeEqual(dialog, fresh);
  const replaces = address === location.href || (field && field === typedField);
  history[replaces ? "replaceState" : "pushState"](null, "", address);
  [shownAddress, typedField] = [location.pathname + location.search, field];
  showMain(fresh);
}

async function updatesDone() {
  const awaited = pendingUpdate;
  await awaited;
  if (pendingUpdate && pendingUpdate !== awaited) await updatesDone();
}

/** @param {Element} fresh */
function showMain(fresh) {
  const main = document.querySelector("main");
  document.title = fresh.ownerDocument.title;
  if (main) makeEqual(main, fresh);
}

/**
 * Changes only what differs, so that the focus, typed text and opened sections stay.
 * @param {Node} shown
 * @param {Node} fresh
 */
function makeEqual(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element)) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const left = Array.from(shown.childNodes);
  for (const wanted of Array.from(fresh.childNodes)) {
    // White space is everywhere, so looking ahead for it would pass over the elements that are to stay.
    const at = left.findIndex((node, index) => (index === 0 || wanted instanceof Element) && isSameKind(node, wanted));
    const passed = left.splice(0, at + 1);
    const match = passed.pop();
    for (const node of passed) node.remove();
    if (match) makeEqual(match, wanted);
    else shown.insertBefore(wanted, left[0] ?? null);
  }
  for (const node of left) node.remove();
}

/**
 * @param {Node} one
 * @param {Node} other
 * @returns {boolean}
 */
function isSameKind(one, other) {
  if (one.nodeName !== other.nodeName) return false;
  if (!(one instanceof Element && other instanceof Element)) return true;
  const keys = one instanceof HTMLOptionElement ? ["value"] : ["id", "class", "name"];
  return keys.every((key) => one.getAttribute(key) === other.getAttribute(key));
}

/**
 * Shows the marked part of a page in a dialog, or goes to the page if that fails.
 * @param {string} address
 */
async function showInDialog(address) {
  const dialog = document.querySelector("#dialog");
  const part = await fetchPart(address, "[data-dialog-title]");
  if (!part || !(dialog instanceof HTMLDialogElement)) return location.assign(address);
  dialog.ariaLabel = part.getAttribute("data-dialog-title");
  dialog.firstElementChild?.replaceChildren(part);
  dialog.showModal();
}

/**
 * @param {string} address
 * @param {string} selector
 * @returns {Promise<Element | null>}
 */
async function fetchPart(address, selector) {
  const html = await fetch(address).then((reply) => (reply.ok ? reply.text() : "")).catch(() => "");
  return new DOMParser().parseFromString(html, "text/html").querySelector(selector);
}

/** @param {HTMLElement} button */
async function copy(button) {
  await updatesDone();
  const text = button.previousElementSibling;
  if (!text) return;
  getSelection()?.selectAllChildren(text);
  // Browsers offer the clipboard only over HTTPS. Elsewhere the text is left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent ?? "");
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}
