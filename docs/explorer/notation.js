// Numbers and symbols as text.
"use strict";

const Notation = (() => {
  const signed = (x) => String(x).replaceAll("-", "−");

  /** `x` to so many significant digits, with an exponent only where that is shorter to read. */
  function decimal(x, digits) {
    const rounded = Number(x.toPrecision(digits));
    const size = Math.abs(rounded);
    const plain = size === 0 || (size >= 1e-3 && size < 10 ** Math.max(digits, 4));
    return signed(plain ? rounded : x.toExponential(digits - 1).replace("e+", "e"));
  }

  const fraction = ({ numerator, denominator }) =>
    signed(denominator === 1n ? numerator : `${numerator}/${denominator}`);

  /** HTML for a derivative of the spline: f, f′, f″, f‴, then f⁽⁴⁾. */
  const derivative = (r) => `<i>f</i>${["", "′", "″", "‴"][r] ?? `<sup>(${r})</sup>`}`;

  /** HTML for a derivative of the B-spline numbered `j`, with the two scripts stacked. */
  function basis(j, r) {
    const mark = r > 3 ? `(${r})` : "′".repeat(r);
    return `<i>B</i><span class="scripts"><span>${mark}</span><span>${j}</span></span>`;
  }

  function error(estimate, exact) {
    // Below this the difference is the sum's own round-off.
    if (Math.abs(estimate - exact) <= 1e-12 * exact || exact === 0) return "no error";
    const percent = decimal((100 * Math.abs(estimate - exact)) / exact, 3);
    return `${percent}% too ${estimate > exact ? "high" : "low"}`;
  }

  return { decimal, fraction, derivative, basis, error };
})();
