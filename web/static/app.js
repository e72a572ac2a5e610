// Conveniences on top of pages that work without them.

document.addEventListener("click", async (event) => {
  const { target } = event;
  if (!(target instanceof HTMLElement)) return;
  if (target instanceof HTMLAnchorElement && target.matches("[data-dialog]") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    await showInDialog(target.href);
  }
  if (target.matches("[data-back]")) history.back();
  if (target.matches("[data-close]")) target.closest("dialog")?.close();
  if (target.matches("[data-copy]")) await copy(target);
});

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLElement) target.closest("form[data-submit-on-change]")?.closest("form")?.requestSubmit();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "get" || !form.closest("[data-dialog], #dialog")) return;
  event.preventDefault();
  const address = new URL(form.action);
  for (const [name, value] of new FormData(form)) address.searchParams.set(name, String(value));
  await showInDialog(address.href);
});

const REFRESH_MILLISECONDS = 3000;

refreshLater();

/** Keeps a page of work in progress up to date, without moving the reader. */
function refreshLater() {
  const main = document.querySelector("main[data-refreshes]");
  if (!main) return;
  setTimeout(async () => {
    // The server may be restarting, so a failure only means another try.
    const fresh = !document.hidden && (await fetchPart(location.href, "main"));
    if (fresh && !fresh.isEqualNode(main)) main.replaceWith(fresh);
    refreshLater();
  }, REFRESH_MILLISECONDS);
}

/**
 * Shows the marked part of a page in a dialog, or goes to the page if that fails.
 * @param {string} address
 */
async function showInDialog(address) {
  const dialog = document.querySelector("#dialog");
  const part = await fetchPart(address, "[data-dialog-title]");
  if (!part || !(dialog instanceof HTMLDialogElement)) return location.assign(address);
  const focused = dialog.querySelector(":focus")?.getAttribute("name");
  dialog.ariaLabel = part.getAttribute("data-dialog-title");
  dialog.firstElementChild?.replaceChildren(part);
  dialog.showModal();
  const successor = focused && part.querySelector(`[name="${focused}"]`);
  if (successor instanceof HTMLElement) successor.focus();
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
  const text = button.previousElementSibling;
  if (!text) return;
  getSelection()?.selectAllChildren(text);
  // Browsers offer the clipboard only over HTTPS. Elsewhere the text is left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent ?? "");
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}
