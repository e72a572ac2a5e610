// Sorts and filters the static site's tables in place. A row's `data-sort-keys` has a number for each column.

const body = document.querySelector("tbody:has([data-sort-keys])");
const rows = Array.from(body?.querySelectorAll("tr") ?? []).filter((row) => row.dataset.sortKeys);
const filter = document.querySelector("#filter");
const byName = new Intl.Collator(undefined, { numeric: true });

/**
 * @param {HTMLTableRowElement} row
 * @returns {string}
 */
function nameOf(row) {
  return row.querySelector("a")?.textContent ?? "";
}

/**
 * Whatever the order, what has nothing to count comes last, and ties go by name.
 * @param {HTMLTableCellElement} heading
 * @param {string} order
 */
function sort(heading, order) {
  for (const other of heading.parentElement?.children ?? []) other.ariaSort = other === heading ? order : null;
  const [column, sign] = [heading.cellIndex, order === "ascending" ? 1 : -1];
  const keyed = rows.map((row) => ({ row, name: nameOf(row), key: row.dataset.sortKeys?.split(",")[column] }));
  keyed.sort(
    (a, b) =>
      Number(!a.key) - Number(!b.key) ||
      sign * (Number(a.key) - Number(b.key)) ||
      (column === 0 ? sign : 1) * byName.compare(a.name, b.name),
  );
  for (const { row } of keyed) body?.append(row);
}

function applyFilter() {
  const status = document.querySelector("#shown-rows");
  if (!(filter instanceof HTMLFormElement) || !status) return;
  const asked = new FormData(filter);
  const [words, hidesCovered] = [String(asked.get("name")).trim().toLowerCase(), asked.has("hide_covered")];
  for (const row of rows) {
    row.hidden = !nameOf(row).toLowerCase().includes(words) || (hidesCovered && "covered" in row.dataset);
  }
  const shown = rows.filter((row) => !row.hidden).length;
  status.textContent = shown < rows.length ? `Showing ${shown} of ${rows.length}` : "";
}

/** Between demangled names and raw symbols. */
function switchNames() {
  for (const named of document.querySelectorAll("[data-other-name]")) {
    const shown = named.textContent ?? "";
    named.textContent = named.getAttribute("data-other-name");
    named.setAttribute("data-other-name", shown);
  }
  const heading = body?.parentElement?.querySelector("th");
  if (heading?.ariaSort) sort(heading, heading.ariaSort);
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (target.id === "switch-names") switchNames();
  const heading = target.closest("th");
  if (!heading || !target.dataset.order) return;
  const reversed = heading.ariaSort === "ascending" ? "descending" : "ascending";
  sort(heading, heading.ariaSort ? reversed : target.dataset.order);
});

filter?.addEventListener("input", applyFilter);
filter?.addEventListener("submit", (event) => event.preventDefault());
// Back fills the form in again.
addEventListener("pageshow", applyFilter);
