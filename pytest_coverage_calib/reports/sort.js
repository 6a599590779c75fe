// Sorts the overview by the column whose heading is pressed. Empty cells come last, in either direction.
const table = document.getElementById("overview");
const body = table.tBodies[0];
const rows = [...body.rows];
const headings = [...table.tHead.rows[0].cells];
const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const numeric = "numeric" in heading.dataset;
  const keyed = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    return [numeric ? (cell.dataset.key ?? "") : cell.textContent.trim(), row];
  });
  keyed.sort(([a], [b]) => (a && b ? sign * (numeric ? a - b : collator.compare(a, b)) : !a - !b));
  keyed.forEach(([, row], at) => row.classList.toggle("again", keyed[at - 1]?.[1].dataset.check === row.dataset.check));
  body.replaceChildren(...keyed.map(([, row]) => row));
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

for (const heading of headings) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}
