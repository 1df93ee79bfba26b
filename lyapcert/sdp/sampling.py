"""An LMI whose entries are sums of powers of s, on s >= first, as one constant LMI in floats.

Its solutions are candidates for the checker, and never proofs: between the samples a matrix may be indefinite.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from lyapcert.checker.obligations import blocks
from lyapcert.exact.linear import Combination
from lyapcert.sdp.lmi import Lmi, Position

Terms = Sequence[tuple[float, Mapping[int, float]]]
"""Exponents, rising, each with its coefficient, which is linear in the variables."""

_EXPONENT_DIGITS = 9
"""Exponents are fractions held in floats, and are equal if they agree to so many digits."""
_CANCELLED = 1e-13
"""A sum below this share of its terms is their rounding error."""
_GREATEST_DEGREE = 6
"""Binomial coefficients of a higher degree make the conditions on a polynomial ill-conditioned."""
_MOST_PARTIAL_SUMS = 12
"""The later terms of a long series are too small to matter one by one."""


def at_sampled_times(series: Mapping[Position, Terms], first: float, times: Sequence[float]) -> Lmi:
    """A copy of each matrix block at infinity and at each time. Scalars get conditions that cover all times.

    With d_i the top exponent on diagonal i, entry (i, j) is divided by s^((d_i + d_j)/2). That is a congruence, and
    it gives each block a limit. The rows of the result are pairs of the number of a copy and an old row.
    """
    tops = {i: terms[-1][0] for (i, j), terms in series.items() if i == j}
    series = {(i, j): terms for (i, j), terms in series.items() if i in tops and j in tops}
    entries: dict[Any, Combination] = {}
    for rows in blocks(series):
        if len(rows) == 1:
            for copy, condition in enumerate(_sufficient_conditions(series[rows[0], rows[0]], first)):
                entries[(copy, rows[0]), (copy, rows[0])] = condition
            continue
        block = {
            (i, j): [(round(exponent - (tops[i] + tops[j]) / 2, _EXPONENT_DIGITS), x) for exponent, x in terms]
            for (i, j), terms in series.items()
            if i in rows
        }
        is_constant = not any(terms[0][0] for terms in block.values())
        for copy, s in enumerate([math.inf] if is_constant else [math.inf, *times]):
            for (i, j), terms in block.items():
                entries[(copy, i), (copy, j)] = _sum((s**e, x) for e, x in terms if e <= 0 or s < math.inf)
    return Lmi({at: entry for at, entry in entries.items() if entry})


def _sufficient_conditions(terms: Terms, first: float) -> Iterator[Combination]:
    """Linear forms such that, if all are nonnegative, so is the sum of powers for s >= first."""
    terms = [(round(exponent - terms[0][0], _EXPONENT_DIGITS), x) for exponent, x in terms]
    if not first:
        return _product_coefficients(terms)
    if terms[-1][0] <= _GREATEST_DEGREE and all(degree == round(degree) for degree, _ in terms):
        return _taylor_coefficients(terms, first)
    return _partial_sums(terms, first)


def _product_coefficients(terms: Terms) -> Iterator[Combination]:
    """For s >= 0: the coefficients of the product with (1 + s^gap)^2, which ask less than its own do (Pólya)."""
    gap = min((high - low for (low, _), (high, _) in pairwise(terms)), default=0.0)
    product = defaultdict(list)
    for degree, coefficient in terms:
        for step, binomial in enumerate((1.0, 2.0, 1.0)):
            product[round(degree + step * gap, _EXPONENT_DIGITS - 2)].append((binomial, coefficient))
    return map(_sum, product.values())


def _taylor_coefficients(terms: Terms, first: float) -> Iterator[Combination]:
    """For a polynomial: its coefficients in powers of s - first, each scaled by a power of `first`."""
    top = terms[-1][0]
    for order in range(round(top) + 1):
        yield _sum((math.comb(round(degree), order) * first ** (degree - top), x) for degree, x in terms)


def _partial_sums(terms: Terms, first: float) -> Iterator[Combination]:
    """For any exponents: the sums of the highest terms at s = first. Summation by parts does the rest (Abel)."""
    parts = [(first ** (degree - terms[-1][0]), x) for degree, x in reversed(terms)]
    return (_sum(parts[:count]) for count in (*range(1, min(len(parts), _MOST_PARTIAL_SUMS)), len(parts)))


def _sum(parts: Iterable[tuple[float, Mapping[int, float]]]) -> Combination:
    """The sum of factor * coefficient, without what cancels to rounding error."""
    total: dict[int, Any] = defaultdict(float)
    size: dict[int, float] = defaultdict(float)
    for factor, coefficient in parts:
        for key, value in coefficient.items():
            total[key] += factor * value
            size[key] += abs(factor * value)
    return Combination({key: value for key, value in total.items() if abs(value) > _CANCELLED * size[key]})
