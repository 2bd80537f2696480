"""Fits the polynomials of the special functions. Needs mpmath.

Usage: python scripts/fit-special.py > src/formulas/special/coefficients.ts, then format the result.
Each is Chebyshev's interpolant of the lowest degree whose error is below the dtype's rounding.
"""
from mpmath import mp, mpf, chebyfit, digamma, erfc, erfinv, exp, expm1, findroot, log, loggamma, pi, sqrt

mp.dps = 40
ROOT = findroot(digamma, 1.46)


def scaled_erfc(k):
    def f(t):
        x = k * (1 + t) / max(1 - t, 1e-30)
        return (x + 0.5) * erfc(x) * exp(x * x) if x < 1e10 else 1 / sqrt(pi)
    return f


def inverse_erf(t):
    u = 1 / (t + mpf(3) / 8)
    x = sqrt(-expm1(4 - u * u))
    return erfinv(x) / (x * u) if abs(x) > 1e-15 else sqrt(pi) / 4


def in_inverse_square(f, at_infinity):
    return lambda s: f(1 / sqrt(s)) if s > 1e-12 else at_infinity


def near_ends(f):
    return lambda t: f(min(max(t, -0.5 + mpf(10) ** -20), 0.5 - mpf(10) ** -20))


def erfinv_range(bits):
    return [1 / sqrt(4 + (bits - 1) * log(2)) - mpf(3) / 8, mpf(1) / 8]


# Name, comment, function, its range for a number of bits, and how much its error counts in the result.
FITS = [
    ("SCALED_ERFC", "(x + 1/2) erfc(x) exp(x²) in (x − 3) / (x + 3), for x from 0 up.", scaled_erfc(3), lambda _: [-1, 1], 2),
    ("INVERSE_ERF", "erfinv(x) / (x u) in 1/u − 3/8, where u = √(4 − ln(1 − x²)).", inverse_erf, erfinv_range, 2),
    ("LGAMMA_NEAR", "ln Γ(z) / ((z − 1)(z − 2)) in z − 3/2, for z from 1 to 2.",
     near_ends(lambda t: loggamma(t + 1.5) / (t * t - 0.25)), lambda _: [-0.5, 0.5], 2),
    ("LGAMMA_FAR", "x times what Stirling's formula leaves of ln Γ(x), in 1/x², for x from 4 up.",
     in_inverse_square(lambda x: x * (loggamma(x) - (x - 0.5) * log(x) + x - log(2 * pi) / 2), mpf(1) / 12),
     lambda _: [0, mpf(1) / 16], 1 / 7),
    ("DIGAMMA_NEAR", "z ψ(z) / (z − its root) in z − 3/2, for z from 1 to 2.",
     lambda t: (t + 1.5) * digamma(t + 1.5) / (t + 1.5 - ROOT), lambda _: [-0.5, 0.5], 1),
    ("DIGAMMA_FAR", "x² (ln x − 1/2x − ψ(x)) in 1/x², for x from 4 up.",
     in_inverse_square(lambda x: x * x * (log(x) - 1 / (2 * x) - digamma(x)), mpf(1) / 12),
     lambda _: [0, mpf(1) / 16], 1 / 20),
]

print("// Written by scripts/fit-special.py. Coefficients run from the constant term up.")
print('import type { Fit } from "./polynomials.js";')
for name, comment, f, range_for, weight in FITS:
    lists = []
    for bits, digits in [(24, 9), (53, 17)]:
        for count in range(2 if bits == 24 else 2 * len(lists[0]) - 2, 60):
            coefficients, error = chebyfit(f, range_for(bits), count, error=True)
            if error * weight < 2.0 ** -bits:
                break
        lists.append([float(mp.nstr(c, digits)) for c in reversed(coefficients)])
    print(f"\n/** {comment} */\nexport const {name}: Fit = {{ single: {lists[0]}, double: {lists[1]} }};")
