"""Exact text for formulas, as products of their factors."""

from flint import fmpq, fmpq_mpoly

from .cells import coefficients
from .domains import Domain
from .formulas import CLOCK, POWER, Formula
from .number_text import Term, _power, _sum_text


def formula_text(x: Formula, clock: str) -> str:
    """One product or, if that is clearly shorter, a sum of terms."""
    if x.has_power():
        return _with_power(x, clock)
    below = _factored(x.domain, x.below, -1)
    texts = [_sum_text([_product(_factored(x.domain, x.above, 1) + below, x.domain, clock)])]
    if len(x.below) == 1:
        texts.append(_sum_text(_expanded(x.domain, x.above, clock, x.below.monoms()[0])))
    return texts[-1] if texts[0] == f"({texts[-1]})" or len(texts[-1]) + 3 < len(texts[0]) else texts[0]


def _with_power(x: Formula, clock: str) -> str:
    """A sum of rational functions times powers of t + shift, or a quotient of two such sums."""
    domain = x.domain
    s = domain.clock + domain.shift

    def term(count: int, above: fmpq_mpoly, below: fmpq_mpoly) -> Term:
        order, c = domain.exponent * count, domain.lift(domain.quotient(above, below))
        while count and (side := (not c.above % s.above) - (not c.below % s.above)):
            order, c = order + side, domain.lift(c / s if side > 0 else c * s)
        factor = _product(_factored(domain, c.above, 1) + _factored(domain, c.below, -1), domain, clock)
        if not count:
            return factor
        parts = (_sum_text(_expanded(domain, p, clock)) for p in (s.above, order.above))
        return factor.times(Term(fmpq(1), ("^".join(part if part.isidentifier() else f"({part})" for part in parts),)))

    above, below = coefficients(x.above, POWER), coefficients(x.below, POWER)
    if len(below) == 1:
        [(low, divisor)] = below.items()
        return _sum_text([term(count - low, p, divisor) for count, p in above.items()])
    sums = (_sum_text([term(count, p, domain.one) for count, p in part.items()]) for part in (above, below))
    return "/".join(f"({written})" for written in sums)


def sides(domain: Domain, p: fmpq_mpoly) -> tuple[str, str]:
    """The negative and the positive terms of p, each as a sum of positive ones."""
    terms = _expanded(domain, p, "t")
    lower = [term.times(Term(fmpq(-1))) for term in terms if term.scale < 0]
    upper = [term for term in terms if term.scale > 0]
    return _sum_text(lower) if lower else "0", _sum_text(upper) if upper else "0"


def _variable(domain: Domain, index: int, exponent: int, clock: str) -> Term:
    if index < CLOCK:
        return _power(_sum_text(_expanded(domain, domain.roots[index], clock)), fmpq(exponent, 2))
    name = clock if index == CLOCK else domain.names[index - CLOCK - 1]
    return _power(name, fmpq(exponent, 2 if name in domain.rooted else 1))


def _expanded(domain: Domain, p: fmpq_mpoly, clock: str, divisor: tuple[int, ...] = ()) -> list[Term]:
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
    steps = [
        2 if index > CLOCK and domain.names[index - CLOCK - 1] in domain.rooted and step % 2 == 0 else 1
        for index, step in enumerate(p.deflation()[1])
    ]
    scale, factors = p.deflate(steps).factor()
    return [(monomial * scale, side), *((factor.inflate(steps), side * count) for factor, count in factors)]


def _product(factors: list[tuple[fmpq_mpoly, int]], domain: Domain, clock: str) -> Term:
    """Each sum is turned so that it is positive somewhere in the domain."""
    result, sums = Term(fmpq(1)), Term(fmpq(1))
    for factor, exponent in factors:
        if len(factor) == 1:
            [term] = _expanded(domain, factor, clock)
            result = result.times(term if exponent > 0 else Term(1 / term.scale, term.below, term.above))
        else:
            turn = domain.leaning(factor)
            written = _sum_text(_expanded(domain, factor * turn, clock))
            sums = sums.times(_power(written, fmpq(exponent))).times(Term(fmpq(turn) ** exponent))
    return result.times(sums)
