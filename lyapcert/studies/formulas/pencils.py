"""The checker's obligations on a template, as one LMI whose coefficients are formulas and do not depend on time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations_with_replacement, count, product

from lyapcert.checker.obligations import blocks
from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.parametric.cells import coefficients
from lyapcert.exact.parametric.variables import CLOCK
from lyapcert.exact.scalars import Scalar, is_constant
from lyapcert.model.system import System
from lyapcert.sdp.lmi import Lmi, Position, Row
from lyapcert.search.lmi import ProofLmi
from lyapcert.studies.formulas.exponents import split_by_exponent
from lyapcert.studies.formulas.local import LocalDomain
from lyapcert.studies.formulas.templates import Template

Polynomial = dict[int, Combination]
"""The coefficient of each power of t - origin."""


def pencil(system: System, template: Template, local: LocalDomain) -> Lmi:
    """The LMI in the template's variables and the rate. Variables after the template's only have to exist."""
    builder = ProofLmi(system)
    for variable, (index, function) in enumerate(template.monomials):
        unknown = template.unknowns[index]
        builder.add_unknown(variable, unknown, function, shape=template.rate_factor)
        if unknown.signed:
            builder.add_sign(index, variable, function)
    lmi = builder.lmi()
    if all(is_constant(x) for part in (*lmi.entries.values(), *lmi.equalities) for x in part.values()):
        return lmi
    rational = split_by_exponent(lmi, local) if local.exponent else lmi
    return _at_all_times(rational, local, template.origin, first_free=len(template.monomials))


def _at_all_times(lmi: Lmi, local: LocalDomain, origin: Scalar, first_free: int) -> Lmi:
    """A constant LMI whose solutions solve this one, which is rational in time, at all times after the origin.

    With s = t - origin and denominators cleared, M(s) is semidefinite for s > 0 if y' M(s) y is a sum of squares of
    linear forms in the products y_i s^(a/2). The new matrix is the Gram matrix of those squares, with a row for each
    (i, a). Its entries with a + b = 2n add up to the coefficient of s^n in M_ij. All but one of them are new
    variables, numbered from `first_free`.
    """
    entries: dict[Position, Combination] = {}
    equalities = [part for x in lmi.equalities for part in _polynomials([x], local, origin)[0].values()]
    variables, numbers = count(first_free), count()
    for block in blocks(lmi.entries):
        positions = [position for position in lmi.entries if position[0] in block]
        matrix = dict(zip(positions, _polynomials([lmi.entries[at] for at in positions], local, origin), strict=True))
        degrees = {i: range(min(matrix[i, i]), max(matrix[i, i]) + 1) if (i, i) in matrix else () for i in block}
        rows = {i: {a: Row(0, next(numbers)) for a in degrees[i]} for i in block}
        for i, j in combinations_with_replacement(block, 2):
            places, known = _places(rows[i], rows[j], is_scalar=len(block) == 1), matrix.get((i, j), {})
            equalities += [part for exponent, part in known.items() if exponent not in places]
            for exponent, (first, *others) in places.items():
                entries[first] = Combination(known.get(exponent, {}))
                for other in others:
                    entries[other] = Combination({next(variables): ONE})
                    entries[first].add(entries[other], -2 * ONE if i == j else -ONE)
    return Lmi(entries, equalities)


def _places(left: Mapping[int, Row], right: Mapping[int, Row], is_scalar: bool) -> dict[int, list[Position]]:
    """For each power of s in one entry, the places of the Gram matrix that add up to it, the most central first.

    A scalar gets only the diagonal, so its coefficients must be nonnegative. That keeps the LMI small.
    """
    places: dict[int, list[Position]] = defaultdict(list)
    for a, b in sorted(product(left, right), key=lambda pair: abs(pair[0] - pair[1])):
        if (a + b) % 2 == 0 and left[a] <= right[b] and (a == b or not is_scalar):
            places[(a + b) // 2].append((left[a], right[b]))
    return places


def _polynomials(parts: list[Combination], local: LocalDomain, origin: Scalar) -> list[Polynomial]:
    """The parts as polynomials in t - origin, once their common denominator is cleared."""
    denominator = _denominator_in_time((x for part in parts for x in part.values()), local)
    found: list[Polynomial] = [defaultdict(Combination) for _ in parts]
    for polynomial, part in zip(found, parts, strict=True):
        for key, x in part.items():
            moved = local.lift(local.lift(x * denominator).shifted(origin))
            for exponent, coefficient in coefficients(moved.above, CLOCK).items():
                polynomial[exponent].add({key: local.quotient(coefficient, moved.below)})
    return found


def _denominator_in_time(functions: Iterable[Scalar], local: LocalDomain) -> Scalar:
    """The factors of the least common denominator that depend on time, each with the sign that makes it positive."""
    common = local.one
    for x in (local.lift(x) for x in functions if not is_constant(x)):
        common *= x.below / common.gcd(x.below)
    denominator: Scalar = ONE
    for p, multiplicity in common.factor()[1]:
        if p.degrees()[CLOCK]:
            denominator *= abs(local.quotient(p)) ** multiplicity
    return denominator
