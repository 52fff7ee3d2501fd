// The page's state, and the wiring from its controls to its views.
"use strict";

(() => {
  // Coefficients are whole hundredths, which keeps the exact energy a short fraction.
  const SCALE = 100;
  const SMOOTH = [-21, 21, 51, 51, 21, -21, -51, -51];
  const ROUGH = [-60, 75, -90, 45, -85, 95, -45, 80];
  const ROUGHNESS = 40;
  const DERIVATIVES = ["value", "slope", "curvature"];
  const ENDS = {
    periodic: "Periodic ends: the coefficients repeat, so each row is the one above, shifted. " +
      "What leaves one side comes back as a corner band.",
    clamped: "Clamped ends: the end knots are repeated, which changes the rows near each end. " +
      "Nothing wraps around.",
    extended: "Extended ends: the grid goes on past the domain but the integral stops there, " +
      "so the outer coefficients count for less. Nothing wraps around.",
  };

  const element = (id) => document.getElementById(id);
  const write = (id, text) => (element(id).textContent = text);
  const writeFraction = (id, q) =>
    (element(id).innerHTML = Notation.fraction(q).replace("/", "/<wbr>"));
  const number = (id) => Number(element(id).value);

  let choice, space, gram, announcement;
  let shape = [...SMOOTH];
  let selected = [0, SIZE - 1];

  // The slider adds a zigzag to `shape` and dragging edits `shape`, so neither undoes the other.
  const zigzag = (j) => Math.round((ROUGH[j] * number("roughness")) / 100);
  const limited = (value) => Spline.clamp(Math.round(value), -SCALE, SCALE);
  const hundredths = () => shape.map((value, j) => limited(value + zigzag(j)));
  const coefficients = () => hundredths().map((value) => value / SCALE);
  const inCorner = (i, j) => space.periodic && SIZE - Math.abs(i - j) <= space.degree;

  const handles = createHandles(element("handles"), (j, value) => {
    shape[j] = limited(value * SCALE) - zigzag(j);
    showSpline();
  });
  const heatmap = createHeatmap(element("matrix"), (i, j) => {
    selected = [i, j];
    showEntry();
    showCurve();
  });

  function showCurve() {
    const c = coefficients();
    handles.show(Plots.curve(element("curve"), space, c, selected), space.sites, c, selected);
  }

  function showEnergy() {
    const exact = gram.energy(hundredths(), SCALE);
    const derivative = Spline.evaluator(space, hundredths(), choice.derivative);
    const squared = (x, cell) => (derivative(x, cell) / SCALE) ** 2;
    const rule = Spline.midpointRule(squared, space.cells, number("samples"));
    const energy = Notation.decimal(exact.value, 6);
    const estimate = Notation.decimal(rule.total, 6);
    const error = Notation.error(rule.total, exact.value);
    Plots.integrand(element("integrand"), space, squared, rule);
    write("energy", energy);
    writeFraction("fraction", exact);
    write("estimate", estimate);
    write("error", error);
    write("sample-count", number("samples"));
    // A screen reader hears the figures once they settle, not at every step of a drag.
    clearTimeout(announcement);
    const sentence = `Exact energy ${energy}. Sampled ${estimate}, ${error}.`;
    announcement = setTimeout(write, 400, "announcement", sentence);
  }

  function showCode() {
    const { degree, derivative, ends } = choice;
    write("code", [
      "import numpy as np",
      "import gramsym as gs",
      "",
      `V = gs.Space.uniform(degree=${degree}, cells=${space.cells}, ends="${ends}")`,
      `c = np.array([${coefficients().map((value) => value.toFixed(2)).join(", ")}])`,
      `print(gs.gram(V, derivative=${derivative}).energy(c))`,
    ].join("\n"));
  }

  function showSpline() {
    showCurve();
    showEnergy();
    showCode();
  }

  function showEntry() {
    const [i, j] = selected;
    const entry = gram.entry(i, j);
    const factor = (k) => Notation.basis(k, choice.derivative);
    heatmap.select(i, j);
    element("entry-name").innerHTML =
      `<i>Q</i><sub>${i},${j}</sub> = ∫ ${factor(i)} ${factor(j)} d<i>x</i>`;
    writeFraction("entry-value", entry);
    write("entry-note", entryNote(i, j, entry));
  }

  function entryNote(i, j, entry) {
    const pair = "The two B-splines shaded in the plot";
    const inBand = Math.abs(i - j) <= space.degree;
    if (i === j) return "The energy of the B-spline shaded in the plot.";
    if (!inBand && !inCorner(i, j)) return `${pair} do not overlap.`;
    if (entry.value === 0) return `${pair} overlap, but the integral cancels.`;
    if (!inCorner(i, j)) return `${pair} overlap.`;
    if (inBand) return `${pair} overlap on both sides, and the two taps add up.`;
    return `${pair} overlap because the ends are joined.`;
  }

  /** Offers the derivatives that the chosen degree has, keeping `wanted` where it can. */
  function offerDerivatives(wanted) {
    const options = TABLES.periodic[number("degree")].map(
      (_, r) => new Option(DERIVATIVES[r] ? `${r} · ${DERIVATIVES[r]}` : r, r),
    );
    element("derivative").replaceChildren(...options);
    element("derivative").value = Math.min(wanted, options.length - 1);
  }

  function showSpace() {
    const ends = element("ends").value;
    choice = { degree: number("degree"), derivative: number("derivative"), ends };
    space = Spline.space(choice);
    gram = Exact.gram(choice);
    const fits = heatmap.show(gram, inCorner);
    for (const symbol of document.querySelectorAll(".derivative")) {
      symbol.innerHTML = Notation.derivative(choice.derivative);
    }
    element("corner-key").hidden = !inCorner(0, SIZE - 1);
    write("matrix-help", `Hover, tap or focus ${fits ? "an entry" : "for the exact value"}.`);
    write("ends-note", choice.degree ? ENDS[ends] : "At degree 0 the three kinds of ends agree.");
    showEntry();
    showSpline();
  }

  function reshape(values, roughness) {
    shape = [...values];
    element("roughness").value = roughness;
    showSpline();
  }

  element("degree").append(...TABLES.periodic.map((_, p) => new Option(p, p, p === 3, p === 3)));
  offerDerivatives(2);
  element("roughness").value = ROUGHNESS;
  showSpace();

  element("degree").addEventListener("change", () => offerDerivatives(number("derivative")));
  element("choices").addEventListener("change", showSpace);
  element("roughness").addEventListener("input", showSpline);
  element("samples").addEventListener("input", showEnergy);
  element("flatten").addEventListener("click", () => reshape(SMOOTH.map(() => 30), 0));
  element("reset").addEventListener("click", () => reshape(SMOOTH, ROUGHNESS));
  new ResizeObserver(showSpline).observe(element("curve"));
})();
