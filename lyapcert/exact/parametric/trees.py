"""The printed form of a formula: a product of its irreducible factors, or a sum where that is shorter."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flint import fmpq, fmpq_mpoly

from lyapcert.exact.parametric.cells import coefficients
from lyapcert.exact.parametric.variables import CLOCK, POWER
from lyapcert.exact.printing import ScalarPrinter
from lyapcert.exact.terms import Term, length, raised, total
from lyapcert.exact.tree import Node, Operation, Symbol

if TYPE_CHECKING:
    from lyapcert.exact.parametric.domains import Domain
    from lyapcert.exact.parametric.formulas import Formula

_CLEARLY_SHORTER = 3  # characters; a product shows the sign and the zeros, so it wins a near tie


def formula_tree(x: Formula, clock: Node) -> Node:
    """One product or, if that is clearly shorter, a sum of terms."""
    if x.has_power():
        return _with_power(x, clock)
    below = _factored(x.domain, x.below, -1)
    product = _product(_factored(x.domain, x.above, 1) + below, x.domain, clock).tree()
    if len(x.below) > 1:
        return product
    expanded = total(_expanded(x.domain, x.above, clock, x.below.monoms()[0]))
    return expanded if length(expanded) + _CLEARLY_SHORTER < length(product) else product


def _with_power(x: Formula, clock: Node) -> Node:
    """A sum of rational functions times powers of t + shift, or a quotient of two such sums."""
    domain = x.domain
    s = domain.lift(domain.clock + domain.shift)

    def term(count: int, above: fmpq_mpoly, below: fmpq_mpoly) -> Term:
        order, c = domain.exponent * count, domain.lift(domain.quotient(above, below))
        while count and (side := (not c.above % s.above) - (not c.below % s.above)):
            order, c = order + side, domain.lift(c / s if side > 0 else c * s)
        factor = _product(_factored(domain, c.above, 1) + _factored(domain, c.below, -1), domain, clock)
        if not count:
            return factor
        parts = tuple(total(_expanded(domain, p, clock)) for p in (s.above, domain.lift(order).above))
        return factor.times(Term(fmpq(1), (Operation("power", parts),)))

    above, below = coefficients(x.above, POWER), coefficients(x.below, POWER)
    if len(below) == 1:
        [(low, divisor)] = below.items()
        return total([term(count - low, p, divisor) for count, p in above.items()])
    sums = (total([term(count, p, domain.one) for count, p in part.items()]) for part in (above, below))
    return Operation("quotient", tuple(sums))


def sides(domain: Domain, p: fmpq_mpoly) -> tuple[str, str]:
    """p > 0 as text: the negative terms, negated, and the positive ones, which go on the two sides of <."""
    terms = _expanded(domain, p, Symbol("clock", "t"))
    lower = [term.negated() for term in terms if term.scale < 0]
    upper = [term for term in terms if term.scale > 0]
    return ScalarPrinter().text(total(lower)), ScalarPrinter().text(total(upper))


def _variable(domain: Domain, index: int, exponent: int, clock: Node) -> Term:
    """A power of one variable, written in the parameters."""
    if index < CLOCK:
        return raised(total(_expanded(domain, domain.roots[index], clock)), fmpq(exponent, 2))
    if index == CLOCK:
        return raised(clock, fmpq(exponent))
    name = domain.names[index - CLOCK - 1]
    return raised(Symbol("parameter", name), fmpq(exponent, domain.rooted.get(name, 1)))


def _expanded(domain: Domain, p: fmpq_mpoly, clock: Node, divisor: tuple[int, ...] = ()) -> list[Term]:
    """The terms of p over a monomial: positive ones first, and in each the parameters before the roots and clock."""
    terms = []
    for powers, factor in p.terms():
        term = Term(factor)
        for index in (*range(CLOCK + 1, len(powers)), *range(CLOCK + 1)):
            if exponent := powers[index] - (divisor[index] if divisor else 0):
                term = term.times(_variable(domain, index, exponent, clock))
        terms.append(term)
    return sorted(terms, key=lambda term: term.scale < 0)


def _factored(domain: Domain, p: fmpq_mpoly, side: int) -> list[tuple[fmpq_mpoly, int]]:
    """Factors with their exponents. L - mu stays whole although sqrt(L) - sqrt(mu) divides it."""
    monomial = p.term_content()
    p /= monomial
    orders = [1] * (CLOCK + 1) + [domain.rooted.get(name, 1) for name in domain.names]
    steps = [1 if step % order else order for order, step in zip(orders, p.deflation()[1], strict=True)]
    scale, factors = p.deflate(steps).factor()
    return [(monomial * scale, side), *((factor.inflate(steps), side * count) for factor, count in factors)]


def _product(factors: list[tuple[fmpq_mpoly, int]], domain: Domain, clock: Node) -> Term:
    """Each sum is turned so that it is positive somewhere in the domain."""
    result, sums = Term(fmpq(1)), Term(fmpq(1))
    for factor, exponent in factors:
        if len(factor) == 1:
            [term] = _expanded(domain, factor, clock)
            result = result.times(term if exponent > 0 else term.inverse())
        else:
            turn = domain.leaning(factor)
            written = total(_expanded(domain, factor * turn, clock))
            sums = sums.times(raised(written, fmpq(exponent))).times(Term(fmpq(turn) ** exponent))
    return result.times(sums)
