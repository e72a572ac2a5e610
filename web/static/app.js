// Conveniences on top of pages that work without them.

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (target.matches("[data-back]")) history.back();
  if (target.matches("[data-copy]")) await copy(target);
});

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLElement) target.closest("form[data-submit-on-change]")?.closest("form")?.requestSubmit();
});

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
