// Floating-point splines on the unit grid, for the plots and the sampled estimate.
// Knots and coefficient order are SciPy's.
"use strict";

const Spline = (() => {
  const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

  /** The space of SIZE coefficients. `sites` are the Greville points, where coefficients sit. */
  function space({ degree, ends }) {
    const periodic = ends === "periodic";
    const cells = periodic ? SIZE : SIZE - degree;
    const knots = Array.from({ length: cells + 2 * degree + 1 }, (_, k) =>
      ends === "clamped" ? clamp(k - degree, 0, cells) : k - degree,
    );
    const sites = Array.from({ length: cells + degree }, (_, j) =>
      degree ? knots.slice(j + 1, j + degree + 1).reduce((a, b) => a + b) / degree : j + 0.5,
    );
    return { degree, periodic, cells, knots, sites };
  }

  /** f⁽ʳ⁾ as a function of x. At a knot, `cell` chooses the side; the default is the right. */
  function evaluator({ degree, cells, knots, sites }, coefficients, derivative = 0) {
    let c = sites.map((_, j) => coefficients[j % SIZE]);
    let t = knots;
    let p = degree;
    for (; p > degree - derivative; p--) {
      c = c.slice(1).map((next, j) => (p * (next - c[j])) / (t[j + p + 1] - t[j + 1]));
      t = t.slice(1, -1);
    }
    // De Boor's algorithm.
    return (x, cell = Math.min(Math.floor(x), cells - 1)) => {
      const d = c.slice(cell, cell + p + 1);
      for (let level = 1; level <= p; level++) {
        for (let j = p; j >= level; j--) {
          const left = t[cell + j];
          const right = t[cell + j + p + 1 - level];
          d[j] = d[j - 1] + ((x - left) / (right - left)) * (d[j] - d[j - 1]);
        }
      }
      return d[p];
    };
  }

  /** The midpoint rule for ∫ g over [0, cells], with the samples it took. */
  function midpointRule(g, cells, count) {
    const samples = Array.from({ length: count }, (_, k) => {
      const x = ((2 * k + 1) * cells) / (2 * count);
      return [x, g(x)];
    });
    const width = cells / count;
    return { samples, width, total: width * samples.reduce((sum, [, y]) => sum + y, 0) };
  }

  return { clamp, space, evaluator, midpointRule };
})();
