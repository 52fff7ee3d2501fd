// The coefficients as vertical sliders over the curve, for pointer, touch and keyboard.
"use strict";

/** `onChange(j, value)` receives a value that is neither rounded nor limited to [−1, 1]. */
function createHandles(container, onChange) {
  const STEPS = {
    ArrowUp: 0.01, ArrowRight: 0.01, ArrowDown: -0.01, ArrowLeft: -0.01,
    PageUp: 0.1, PageDown: -0.1, End: Infinity, Home: -Infinity,
  };
  let shown;
  let drag = null;

  container.innerHTML = Array.from({ length: SIZE }, (_, j) =>
    `<div class="handle" role="slider" tabindex="0" aria-label="Coefficient ${j}"
          aria-orientation="vertical" aria-valuemin="-1" aria-valuemax="1">
       <span class="math" aria-hidden="true"><i>c</i><sub>${j}</sub></span>
     </div>`,
  ).join("");
  const handles = [...container.children];

  container.addEventListener("keydown", (event) => {
    if (!(event.key in STEPS) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const j = handles.indexOf(event.target);
    onChange(j, shown.coefficients[j] + STEPS[event.key] * (event.shiftKey ? 10 : 1));
  });

  container.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || drag) return;
    event.preventDefault();
    // Touch targets overlap near clamped ends, so take the nearest and not the topmost.
    const distances = handles.map((handle) => {
      const { x, y, width, height } = handle.getBoundingClientRect();
      return Math.hypot(x + width / 2 - event.clientX, y + height / 2 - event.clientY);
    });
    const j = distances.indexOf(Math.min(...distances));
    drag = { j, pointer: event.pointerId, y: event.pageY, start: shown.coefficients[j] };
    handles[j].setPointerCapture(event.pointerId);
    handles[j].focus({ preventScroll: true });
  });

  container.addEventListener("pointermove", (event) => {
    if (drag?.pointer !== event.pointerId) return;
    onChange(drag.j, drag.start + (drag.y - event.pageY) / shown.view.up);
  });

  container.addEventListener("lostpointercapture", (event) => {
    if (drag?.pointer === event.pointerId) drag = null;
  });

  function show(view, sites, coefficients, marked) {
    shown = { view, coefficients };
    handles.forEach((handle, j) => {
      handle.style.left = `${view.x(sites[j])}px`;
      handle.style.top = `${view.y(coefficients[j])}px`;
      handle.setAttribute("aria-valuenow", coefficients[j]);
      // The curve runs inside the polygon's corners, so the label goes outside.
      const [before, after] = [j - 1, j + 1].map((k) => coefficients[k] ?? coefficients[j]);
      handle.classList.toggle("below", 2 * coefficients[j] < before + after);
      handle.classList.toggle("marked", marked.includes(j));
    });
  }

  return { show };
}
