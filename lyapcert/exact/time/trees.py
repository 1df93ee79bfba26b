"""Exact text for scalars, in integers, + - * / ^ ( ), sqrt, root and the clock's name."""

from flint import fmpq, fmpq_poly

from lyapcert.exact.algebraic.fields import THETA, Field, Step, columns
from lyapcert.exact.algebraic.numbers import Algebraic, Constant, constant_power, minimal_polynomial, number
from lyapcert.exact.terms import Term, grouped, length, raised, total
from lyapcert.exact.time.expansions import growth
from lyapcert.exact.time.polynomials import ONE, Poly, divide_out, gcd, linear, monic, rational_factor
from lyapcert.exact.time.radicals import Radical, Sum, powers
from lyapcert.exact.tree import Node, Number, Operation, rational


def _generator_power(step: Step, exponent: int) -> Term:
    relation, rank = step.generator
    if rank is None:
        return raised(constant_tree(number(step.parent, -relation[0])), fmpq(exponent, len(relation) - 1))
    integers = fmpq_poly([coefficient[0] for coefficient in relation]).numer()
    return raised(Operation("root", tuple(rational(fmpq(n)) for n in (*integers.coeffs(), rank))), fmpq(exponent))


def _basis(field: Field) -> list[tuple[fmpq_poly, Term]]:
    """The products of the tower's generators that span the field, with their names."""
    if (step := field.step) is None:
        return [(ONE, Term(fmpq(1)))]
    lower = [(field.substitute(element, step.parent_theta), name) for element, name in _basis(step.parent)]
    generator = THETA - step.weight * step.parent_theta
    return [
        (element * power % field.modulus, name.times(_generator_power(step, exponent)))
        for exponent, power in enumerate(field.powers(generator, field.degree // step.parent.degree))
        for element, name in lower
    ]


def _square_root(x: Algebraic) -> Term | None:
    """x as a multiple of the square root of an integer, if it is one."""
    square = x * x
    if isinstance(square, Algebraic):
        return None
    root = constant_power(square, fmpq(1, 2))
    return Term(x.sign() * root.element[1]).times(raised(Number(-root.field.modulus[0]), fmpq(1, 2)))


def _constant_terms(x: Constant) -> list[Term]:
    if not isinstance(x, Algebraic):
        return [Term(fmpq(x))]
    if (minimal := minimal_polynomial(x)).degree() == 2:
        centre = -minimal[1] / 2
        return [term for term in (Term(centre), _square_root(x - centre)) if term and term.scale]
    basis, size = _basis(x.field), x.field.degree
    weights = columns([element for element, _ in basis], size).solve(columns([x.element], size)).entries()
    return [
        Term(weight).times((len(name.above) > 1 and _square_root(Algebraic(x.field, element))) or name)
        for weight, (element, name) in zip(weights, basis, strict=True)
        if weight
    ]


def constant_tree(x: Constant) -> Node:
    return total(_constant_terms(x))


def _expanded(p: Poly, clock: Node, offset: fmpq | int) -> list[Term]:
    """p * clock^offset, highest power first."""
    terms = []
    for i, coefficient in reversed(list(enumerate(p.coeffs()))):
        if coefficient:
            parts, exponent = _constant_terms(coefficient), fmpq(i) + offset
            terms += [grouped(parts).times(raised(clock, exponent))] if exponent else parts
    return terms


def _factored(p: Poly, clock: Node, side: int) -> Term:
    """The monic polynomial p (side 1) or 1/p (side -1)."""
    whole = rational_factor(p)
    scale, factors = whole.factor()
    factors.sort(key=lambda pair: (pair[0].degree(), abs(pair[0][0] / pair[0].leading_coefficient())))
    result = Term(scale**side)
    for factor, multiplicity in [*factors, (p // whole, 1)]:
        if factor.degree() > 0:
            result = result.times(raised(total(_expanded(factor, clock, 0)), fmpq(side * multiplicity)))
    return result


def _radical_terms(radical: Radical, p: Poly, denominator: Poly, clock: Node) -> list[Term]:
    """radical * p/denominator, as one product or as a sum of powers of the clock, whichever is shorter."""
    common = gcd(p, denominator)
    p, denominator = p // common, denominator // common
    forms = []
    rest, pole = divide_out(denominator, fmpq(0))
    if rest.degree() == 0 and all(not shift for shift, _ in powers(radical)):
        forms.append(_expanded(p, clock, growth(radical) - pole))
    product = grouped(_constant_terms(p.leading_coefficient()))
    for shift, exponent in sorted(powers(radical)):
        (p, up), (denominator, down) = divide_out(p, shift), divide_out(denominator, shift)
        product = product.times(raised(total(_expanded(linear(shift), clock, 0)), exponent + up - down))
    product = product.times(_factored(denominator, clock, -1))
    forms.append([product.times(_factored(monic(p), clock, 1))])
    return min(forms, key=lambda terms: length(total(terms)))


def _function_terms(terms: Sum, denominator: Poly, clock: Node) -> list[Term]:
    order = sorted(terms, key=lambda radical: (-growth(radical) - terms[radical].degree(), radical))
    return [term for radical in order for term in _radical_terms(radical, terms[radical], denominator, clock)]


def function_tree(terms: Sum, denominator: Poly, divisor: Sum | None, clock: Node) -> Node:
    above = _function_terms(terms, denominator, clock)
    if divisor is None:
        return total(above)
    under = _function_terms(divisor, ONE, clock)
    if under[0].scale < 0:
        above, under = ([term.times(Term(fmpq(-1))) for term in side] for side in (above, under))
    below = grouped(under)
    return total([grouped(above).times(Term(below.scale, (), below.above))])
