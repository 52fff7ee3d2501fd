// Rational arithmetic on the generated tables. Nothing here is rounded, so an energy is never
// negative and a constant has no slope or curvature at all.
"use strict";

const Exact = (() => {
  const gcd = (a, b) => (b ? gcd(b, a % b) : a < 0n ? -a : a);

  /** A fraction in lowest terms, with its approximate `value`; `denominator` is positive. */
  function fraction(numerator, denominator) {
    const common = gcd(numerator, denominator);
    numerator /= common;
    denominator /= common;
    return { numerator, denominator, value: Number(numerator) / Number(denominator) };
  }

  /** The Gram matrix: its entries, and its energy for the coefficients `integers / scale`. */
  function gram({ degree, derivative, ends }) {
    const [denominator, ...triangle] = TABLES[ends][degree][derivative].split(" ").map(BigInt);
    const numerator = (i, j) => (i < j ? numerator(j, i) : triangle[(i * (i + 1)) / 2 + j]);
    return {
      entry: (i, j) => fraction(numerator(i, j), denominator),
      energy(integers, scale) {
        const c = integers.map(BigInt);
        let total = 0n;
        c.forEach((ci, i) => c.forEach((cj, j) => (total += ci * numerator(i, j) * cj)));
        return fraction(total, denominator * BigInt(scale) ** 2n);
      },
    };
  }

  return { gram };
})();
