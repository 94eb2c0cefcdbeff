// Sorts and filters the index. Only the first rows are laid out until more are asked for.
const table = byId("pipes");
const rows = [...table.tBodies[0].rows];
const collator = new Intl.Collator(undefined, { numeric: true });
const FILTERS = {
  "": () => true,
  incomplete: (row) => row.dataset.status !== "inspected",
  defects: (row) => "defects" in row.dataset,
  waiting: (row) => "waiting" in row.dataset,
  sound: (row) => row.dataset.status === "inspected" && !("defects" in row.dataset) && !("waiting" in row.dataset),
};
let ordered = rows;

function showRows() {
  const words = spoken(byId("search").value).toLowerCase().split(/\s+/).filter(Boolean);
  const holds = (row) => words.every((word) => (row.words ??= row.textContent.toLowerCase()).includes(word));
  const shown = ordered.filter((row) => FILTERS[byId("filter").value](row) && holds(row));
  const fragment = new DocumentFragment();
  shown.forEach((row) => fragment.append(row));
  table.tBodies[0].replaceChildren(fragment);
  setText(byId("shown"), shown.length < rows.length ? `${shown.length} of ${rows.length} shown` : "");
}

// Empty cells go last in both directions.
function sortBy(heading) {
  const [isNumber, earlier] = ["number" in heading.dataset, heading.getAttribute("aria-sort")];
  const isDescending = earlier ? earlier === "ascending" : isNumber;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
  const keyed = rows.map((row) => [row, row.cells[heading.cellIndex]]).map(([row, cell]) => ({ row, key: cell.dataset.sort ?? cell.textContent.trim() }));
  const compare = isNumber ? (a, b) => a - b : collator.compare;
  ordered = keyed.sort((a, b) => !a.key - !b.key || (isDescending ? -1 : 1) * compare(a.key, b.key)).map(({ row }) => row);
  showRows();
}

for (const heading of table.tHead.rows[0].cells) {
  heading.replaceChildren(html("button", { onclick: () => sortBy(heading) }, heading.textContent));
}
byId("search").oninput = byId("filter").oninput = showRows;
byId("more").onclick = () => table.classList.add("whole");
// Going back from a report restores the controls, but not the rows.
addEventListener("pageshow", () => (byId("search").value || byId("filter").value) && showRows());
