// Conveniences on top of pages that work without them.

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (target.matches("[data-back]")) history.back();
  if (target.matches("[data-copy]")) await copy(target);
});

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLElement) target.closest("form[data-submit-on-change]")?.closest("form")?.requestSubmit();
});

const REFRESH_MILLISECONDS = 3000;

refreshLater();

/** Keeps a page of work in progress up to date, without moving the reader. */
function refreshLater() {
  const main = document.querySelector("main[data-refreshes]");
  if (!main) return;
  setTimeout(async () => {
    // The server may be restarting, so a failure only means another try.
    if (!document.hidden) await refresh(main).catch(() => {});
    refreshLater();
  }, REFRESH_MILLISECONDS);
}

/** @param {Element} main */
async function refresh(main) {
  const reply = await fetch(location.href);
  if (!reply.ok) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main");
  if (fresh && !fresh.isEqualNode(main)) main.replaceWith(fresh);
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
