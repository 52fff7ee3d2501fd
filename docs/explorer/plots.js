// The two SVG plots. They are drawn in CSS pixels, so that text keeps its size on a phone.
"use strict";

const Plots = (() => {
  const MARGIN = { left: 42, right: 16, top: 10, bottom: 22 };
  const POINTS_ACROSS = 320;

  /** Maps from data to pixels. The x range takes in the domain and every coefficient. */
  function frame(svg, { cells, sites }, low, high) {
    const { width, height } = svg.getBoundingClientRect();
    const first = Math.min(0, sites[0]);
    const last = Math.max(cells, sites[SIZE - 1]);
    const across = (width - MARGIN.left - MARGIN.right) / (last - first);
    const up = (height - MARGIN.top - MARGIN.bottom) / (high - low);
    const x = (value) => MARGIN.left + (value - first) * across;
    const y = (value) => MARGIN.top + (high - value) * up;
    return { x, y, across, up, first, last, low, high };
  }

  function path(kind, { x, y }, points) {
    const steps = points.map(([a, b]) => `${x(a).toFixed(1)},${y(b).toFixed(1)}`);
    return `<path class="${kind}" d="M${steps.join("L")}"/>`;
  }

  const box = (kind, view, left, right, low, high) =>
    path(kind, view, [[left, low], [left, high], [right, high], [right, low]]);

  const dot = (kind, { x, y }, [a, b], radius) =>
    `<circle class="${kind}" cx="${x(a)}" cy="${y(b)}" r="${radius}"/>`;

  /** Points of g cell by cell, so that a jump at a knot is drawn upright. */
  function trace(g, cells) {
    const steps = Math.ceil(POINTS_ACROSS / cells);
    const points = [];
    for (let cell = 0; cell < cells; cell++) {
      for (let k = 0; k <= steps; k++) points.push([cell + k / steps, g(cell + k / steps, cell)]);
    }
    return points;
  }

  function axes(view, cells, levels) {
    const { x, y, first, last, low, high } = view;
    const parts = [
      box("outside", view, first, 0, low, high),
      box("outside", view, cells, last, low, high),
    ];
    for (let knot = 0; knot <= cells; knot++) {
      parts.push(
        path("grid", view, [[knot, low], [knot, high]]),
        `<text x="${x(knot)}" y="${y(low) + 16}" text-anchor="middle">${knot}</text>`,
      );
    }
    for (const level of levels) {
      parts.push(
        path("grid", view, [[first, level], [last, level]]),
        `<text x="${x(first) - 12}" y="${y(level) + 4}" text-anchor="end">` +
          `${Notation.decimal(level, 1)}</text>`,
      );
    }
    return parts;
  }

  /** Draws the spline over the B-splines numbered in `marked`, and returns the frame. */
  function curve(svg, space, coefficients, marked) {
    const { cells, sites, periodic } = space;
    const view = frame(svg, space, -1.2, 1.2);
    const points = trace(Spline.evaluator(space, coefficients), cells);
    const polygon = sites
      .map((site, j) => [site, coefficients[j % SIZE]])
      .filter(([site]) => site <= view.last);
    const bases = [...new Set(marked)].map((j) => {
      const basis = Spline.evaluator(space, coefficients.map((_, k) => Number(k === j)));
      return path("basis", view, [[0, 0], ...trace(basis, cells), [cells, 0]]);
    });
    const earlier = points.map(([a, b]) => [a - cells, b]).filter(([a]) => a >= view.first);
    svg.innerHTML = [
      ...axes(view, cells, [-1, 0, 1]),
      ...bases,
      path("polygon", view, polygon),
      periodic ? path("spline repeat", view, earlier) : "",
      path("spline", view, points),
      ...polygon.slice(SIZE).map((point) => dot("echo", view, point, 4)),
    ].join("");
    return view;
  }

  /** Draws g ≥ 0 and the rectangles of a quadrature rule. */
  function integrand(svg, space, g, { samples, width }) {
    const { cells } = space;
    const points = trace(g, cells);
    const peak = Math.max(...points.map(([, value]) => value)) || 1;
    const decade = 10 ** Math.floor(Math.log10(peak));
    const view = frame(svg, space, 0, 1.05 * peak);
    const radius = Math.min(3, (width * view.across) / 4);
    svg.innerHTML = [
      ...axes(view, cells, [0, Math.floor(peak / decade) * decade]),
      path("area", view, [[0, 0], ...points, [cells, 0]]),
      ...samples.map(([x, y]) => box("rectangle", view, x - width / 2, x + width / 2, 0, y)),
      path("integrand", view, points),
      ...samples.map((point) => dot("sample", view, point, radius)),
    ].join("");
  }

  return { curve, integrand };
})();
