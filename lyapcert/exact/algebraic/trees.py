"""The printed form of an algebraic number: a rational combination of products of the roots that built its field.

A number of degree two is always written a + b*sqrt(n), whichever field it lies in.
"""

from flint import fmpq, fmpq_poly, fmpz

from lyapcert.exact.algebraic.fields import THETA, Field, Step, columns
from lyapcert.exact.algebraic.roots import simplified_square_root
from lyapcert.exact.terms import Term, raised, total
from lyapcert.exact.tree import Number, Operation, rational


def element_terms(field: Field, element: fmpq_poly) -> list[Term]:
    """The terms that add up to this element of the field."""
    if element.degree() < 1:
        return [Term(element[0])]
    if (minimal := field.minimal_polynomial(element)).degree() == 2:
        centre = -minimal[1] / 2
        return [term for term in (Term(centre), _square_root(field, element - centre)) if term and term.scale]
    basis = _basis(field)
    weights = columns([member for member, _ in basis], field.degree).solve(columns([element], field.degree)).entries()
    # A product of roots may be one square root, as sqrt(2)*sqrt(3) is.
    return [
        Term(weight).times((_square_root(field, member) if len(name.above) > 1 else None) or name)
        for weight, (member, name) in zip(weights, basis, strict=True)
        if weight
    ]


def _square_root(field: Field, element: fmpq_poly) -> Term | None:
    """The irrational element as a multiple of the square root of an integer, if it is one."""
    square = element * element % field.modulus
    if square.degree() > 0:
        return None
    scale, radicand = simplified_square_root(square[0])
    return Term(field.sign(element) * scale).times(raised(Number(fmpq(radicand)), fmpq(1, 2)))


def _basis(field: Field) -> list[tuple[fmpq_poly, Term]]:
    """The products of the tower's generators that span the field, each as an element and as it is written."""
    if (step := field.step) is None:
        return [(fmpq_poly([1]), Term(fmpq(1)))]
    lower = [(field.substitute(element, step.parent_theta), name) for element, name in _basis(step.parent)]
    generator = THETA - step.weight * step.parent_theta
    return [
        (element * power % field.modulus, name.times(_generator_power(step, exponent)))
        for exponent, power in enumerate(field.powers(generator, field.degree // step.parent.degree))
        for element, name in lower
    ]


def _generator_power(step: Step, exponent: int) -> Term:
    """A power of the root that this step adjoins."""
    relation, rank = step.generator
    if rank is None:
        return raised(total(element_terms(step.parent, -relation[0])), fmpq(exponent, len(relation) - 1))
    integers = fmpq_poly([coefficient[0] for coefficient in relation]).numer()
    return raised(Operation("root", tuple(rational(fmpq(n)) for n in [*integers.coeffs(), fmpz(rank)])), fmpq(exponent))
