// The Gram matrix as an ARIA grid: one tab stop, with the arrow keys moving between entries.
"use strict";

/** `onSelect(i, j)` is called for the entry that is hovered, tapped or focused. */
function createHeatmap(table, onSelect) {
  const indices = Array.from({ length: SIZE }, (_, j) => j);
  const columns = indices.map((j) => `<th scope="col">${j}</th>`);
  const rows = indices.map((i) => `<tr><th scope="row">${i}</th>${"<td></td>".repeat(SIZE)}</tr>`);
  table.innerHTML = `
    <thead><tr><th scope="col"><span class="unseen">Row</span></th>${columns.join("")}</tr></thead>
    <tbody>${rows.join("")}</tbody>`;
  const cells = [...table.querySelectorAll("td")];
  const position = (k) => [Math.floor(k / SIZE), k % SIZE];

  for (const type of ["pointerover", "focusin"]) {
    table.addEventListener(type, (event) => {
      const k = cells.indexOf(event.target.closest("td"));
      if (k >= 0) onSelect(...position(k));
    });
  }

  table.addEventListener("keydown", (event) => {
    const [i, j] = position(cells.indexOf(event.target));
    const next = {
      ArrowUp: [i - 1, j], ArrowDown: [i + 1, j], ArrowLeft: [i, j - 1], ArrowRight: [i, j + 1],
      Home: [i, 0], End: [i, SIZE - 1], PageUp: [0, j], PageDown: [SIZE - 1, j],
    }[event.key];
    if (!next || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const [row, column] = next.map((index) => Spline.clamp(index, 0, SIZE - 1));
    cells[row * SIZE + column].focus();
  });

  function stacked({ numerator, denominator }) {
    if (denominator === 1n) return Notation.fraction({ numerator, denominator });
    const [sign, size] = numerator < 0n ? ["−", -numerator] : ["", numerator];
    return `${sign}<span class="stack"><span>${size}</span><span>${denominator}</span></span>`;
  }

  function rounded({ value }) {
    const digits = Math.abs(value) >= 0.1 && Math.abs(value) < 1e4 ? 2 : 1;
    return Notation.decimal(value, digits);
  }

  /** Shows a matrix, and returns whether its fractions were short enough to print in the cells. */
  function show(gram, inCorner) {
    const entries = cells.map((_, k) => gram.entry(...position(k)));
    const largest = Math.max(...entries.map(({ value }) => Math.abs(value)));
    const fits = entries.every((q) => q.denominator < 1e4 && Math.abs(Number(q.numerator)) < 1e4);
    cells.forEach((cell, k) => {
      const entry = entries[k];
      const corner = inCorner(...position(k));
      cell.className = ["negative", "zero", "positive"][Math.sign(entry.value) + 1];
      cell.classList.toggle("corner", corner);
      // Entries span many decades: a root and a floor keep the small ones apart from the zeros.
      const strength = 14 + 86 * Math.sqrt(Math.abs(entry.value) / largest);
      cell.style.setProperty("--strength", `${strength}%`);
      cell.setAttribute("aria-label", Notation.fraction(entry) + (corner ? ", corner band" : ""));
      cell.innerHTML = `<span aria-hidden="true">${fits ? stacked(entry) : rounded(entry)}</span>`;
    });
    table.classList.toggle("rounded", !fits);
    return fits;
  }

  function select(i, j) {
    cells.forEach((cell, k) => {
      cell.tabIndex = k === i * SIZE + j ? 0 : -1;
      cell.setAttribute("aria-selected", k === i * SIZE + j);
    });
  }

  return { show, select };
}
