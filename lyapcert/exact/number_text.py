"""Exact text for scalars, in integers, + - * / ^ ( ), sqrt, root and the clock's name."""

from typing import NamedTuple

from flint import fmpq, fmpq_poly

from .algebraic import Algebraic, Constant, constant_power, minimal_polynomial, number
from .expansions import growth
from .fields import THETA, Field, Step, columns
from .polynomials import ONE, Poly, divide_out, gcd, linear, monic, rational_factor
from .radicals import Radical, Sum, powers


class Term(NamedTuple):
    """A rational times some factors over others. Each factor binds at least as tightly as a power."""

    scale: fmpq
    above: tuple[str, ...] = ()
    below: tuple[str, ...] = ()

    def times(self, other: "Term") -> "Term":
        return Term(self.scale * other.scale, self.above + other.above, self.below + other.below)

    def magnitude(self) -> str:
        top, bottom = abs(self.scale.p), self.scale.q
        above = [str(top)] * (top != 1 or not self.above) + list(self.above)
        below = [str(bottom)] * (bottom != 1) + list(self.below)
        divisor = "*".join(below)
        return "*".join(above) + (f"/({divisor})" if len(below) > 1 else f"/{divisor}" if below else "")


def _sum_text(terms: list[Term]) -> str:
    if len(terms) == 2 and terms[0].scale < 0 < terms[1].scale:
        terms = terms[::-1]
    text = "".join((" - " if term.scale < 0 else " + ") + term.magnitude() for term in terms)
    return "-" + text[3:] if terms[0].scale < 0 else text[3:]


def _grouped(terms: list[Term]) -> Term:
    if len(terms) == 1:
        return terms[0]
    sign = fmpq(-1 if all(term.scale < 0 for term in terms) else 1)
    return Term(sign, (f"({_sum_text([term.times(Term(sign)) for term in terms])})",))


def _power(base: str, exponent: fmpq) -> Term:
    if not exponent:
        return Term(fmpq(1))
    if exponent < 0 and (exponent.q == 1 or exponent == fmpq(-1, 2)):
        return Term(fmpq(1), (), _power(base, -exponent).above)
    if exponent == fmpq(1, 2):
        return Term(fmpq(1), (f"sqrt({base})",))
    atom = base if base.isalnum() or base.isidentifier() else f"({base})"
    suffix = "" if exponent == 1 else f"^{exponent}" if exponent.q == 1 else f"^({exponent})"
    return Term(fmpq(1), (atom + suffix,))


def _generator_power(step: Step, exponent: int, sympy: bool) -> Term:
    relation, rank = step.generator
    if rank is None:
        return _power(constant_text(number(step.parent, -relation[0]), sympy), fmpq(exponent, len(relation) - 1))
    integers = fmpq_poly([coefficient[0] for coefficient in relation]).numer()
    if sympy:
        name = f"CRootOf({_sum_text(_expanded(fmpq_poly(integers), 'x', 0, sympy)).replace('^', '**')}, {rank})"
    else:
        name = f"root({', '.join(map(str, integers.coeffs()))}, {rank})"
    return Term(fmpq(1), (name if exponent == 1 else f"{name}^{exponent}",) if exponent else ())


def _basis(field: Field, sympy: bool) -> list[tuple[fmpq_poly, Term]]:
    """The products of the tower's generators that span the field, with their names."""
    if (step := field.step) is None:
        return [(ONE, Term(fmpq(1)))]
    lower = [(field.substitute(element, step.parent_theta), name) for element, name in _basis(step.parent, sympy)]
    generator = THETA - step.weight * step.parent_theta
    return [
        (element * power % field.modulus, name.times(_generator_power(step, exponent, sympy)))
        for exponent, power in enumerate(field.powers(generator, field.degree // step.parent.degree))
        for element, name in lower
    ]


def _square_root(x: Algebraic) -> Term | None:
    """x as a multiple of the square root of an integer, if it is one."""
    square = x * x
    if isinstance(square, Algebraic):
        return None
    root = constant_power(square, fmpq(1, 2))
    return Term(x.sign() * root.element[1], (f"sqrt({-root.field.modulus[0]})",))


def _constant_terms(x: Constant, sympy: bool) -> list[Term]:
    if not isinstance(x, Algebraic):
        return [Term(fmpq(x))]
    if (minimal := minimal_polynomial(x)).degree() == 2:
        centre = -minimal[1] / 2
        return [term for term in (Term(centre), _square_root(x - centre)) if term and term.scale]
    basis, size = _basis(x.field, sympy), x.field.degree
    weights = columns([element for element, _ in basis], size).solve(columns([x.element], size)).entries()
    return [
        Term(weight).times((len(name.above) > 1 and _square_root(Algebraic(x.field, element))) or name)
        for weight, (element, name) in zip(weights, basis, strict=True)
        if weight
    ]


def constant_text(x: Constant, sympy: bool = False) -> str:
    return _sum_text(_constant_terms(x, sympy))


def _expanded(p: Poly, clock: str, offset: fmpq | int, sympy: bool) -> list[Term]:
    """p * clock^offset, highest power first."""
    terms = []
    for i, coefficient in reversed(list(enumerate(p.coeffs()))):
        if coefficient:
            parts, exponent = _constant_terms(coefficient, sympy), fmpq(i) + offset
            terms += [_grouped(parts).times(_power(clock, exponent))] if exponent else parts
    return terms


def _factored(p: Poly, clock: str, side: int, sympy: bool) -> Term:
    """The monic polynomial p (side 1) or 1/p (side -1)."""
    rational = rational_factor(p)
    scale, factors = rational.factor()
    factors.sort(key=lambda pair: (pair[0].degree(), abs(pair[0][0] / pair[0].leading_coefficient())))
    result = Term(scale**side)
    for factor, multiplicity in [*factors, (p // rational, 1)]:
        if factor.degree() > 0:
            result = result.times(_power(_sum_text(_expanded(factor, clock, 0, sympy)), fmpq(side * multiplicity)))
    return result


def _radical_terms(radical: Radical, p: Poly, denominator: Poly, clock: str, sympy: bool) -> list[Term]:
    """radical * p/denominator, as one product or as a sum of powers of the clock, whichever is shorter."""
    common = gcd(p, denominator)
    p, denominator = p // common, denominator // common
    forms = []
    rest, pole = divide_out(denominator, fmpq(0))
    if rest.degree() == 0 and all(not shift for shift, _ in powers(radical)):
        forms.append(_expanded(p, clock, growth(radical) - pole, sympy))
    product = _grouped(_constant_terms(p.leading_coefficient(), sympy))
    for shift, exponent in sorted(powers(radical)):
        (p, up), (denominator, down) = divide_out(p, shift), divide_out(denominator, shift)
        product = product.times(_power(_sum_text(_expanded(linear(shift), clock, 0, sympy)), exponent + up - down))
    product = product.times(_factored(denominator, clock, -1, sympy))
    forms.append([product.times(_factored(monic(p), clock, 1, sympy))])
    return min(forms, key=lambda terms: len(_sum_text(terms)))


def _function_terms(terms: Sum, denominator: Poly, clock: str, sympy: bool) -> list[Term]:
    order = sorted(terms, key=lambda radical: (-growth(radical) - terms[radical].degree(), radical))
    return [term for radical in order for term in _radical_terms(radical, terms[radical], denominator, clock, sympy)]


def function_text(terms: Sum, denominator: Poly, divisor: Sum | None, clock: str, sympy: bool) -> str:
    above = _function_terms(terms, denominator, clock, sympy)
    if divisor is None:
        return _sum_text(above)
    under = _function_terms(divisor, ONE, clock, sympy)
    if under[0].scale < 0:
        above, under = ([term.times(Term(fmpq(-1))) for term in side] for side in (above, under))
    below = _grouped(under)
    return _sum_text([_grouped(above).times(Term(below.scale, (), below.above))])
