"""Sums of signed products, from which each kind of scalar builds the tree that it is printed from."""

from typing import NamedTuple

from flint import fmpq

from lyapcert.exact.printing import ScalarPrinter
from lyapcert.exact.tree import Node, Number, Operation, rational


class Term(NamedTuple):
    """scale * (the product of `above`) / (the product of `below`)."""

    scale: fmpq
    above: tuple[Node, ...] = ()
    below: tuple[Node, ...] = ()

    def times(self, other: "Term") -> "Term":
        """The product. Factors keep their order, and none is cancelled."""
        return Term(self.scale * other.scale, self.above + other.above, self.below + other.below)

    def negated(self) -> "Term":
        """The term with the other sign."""
        return self._replace(scale=-self.scale)

    def inverse(self) -> "Term":
        """One over the term."""
        return Term(1 / self.scale, self.below, self.above)

    def tree(self) -> Node:
        """One quotient of two products, in which the scale's numerator and denominator come first."""
        if not self.above and not self.below:
            return rational(self.scale)
        top, bottom = fmpq(abs(self.scale.p)), fmpq(self.scale.q)
        above = self.above if top == 1 and self.above else (Number(top), *self.above)
        below = self.below if bottom == 1 else (Number(bottom), *self.below)
        size = Operation("quotient", (_product(above), _product(below))) if below else _product(above)
        return Operation("negation", (size,)) if self.scale < 0 else size


def _product(factors: tuple[Node, ...]) -> Node:
    return Operation("product", factors) if len(factors) > 1 else factors[0]


def total(terms: list[Term]) -> Node:
    """The sum of the terms. Of two, the positive one comes first, as in 3 - sqrt(5)."""
    if len(terms) == 2 and terms[0].scale < 0 < terms[1].scale:
        terms = terms[::-1]
    if len(terms) > 1:
        return Operation("sum", tuple(term.tree() for term in terms))
    return terms[0].tree() if terms else Number(fmpq(0))


def grouped(terms: list[Term]) -> Term:
    """The sum as one factor. If every term is negative, the sign is taken out."""
    if len(terms) == 1:
        return terms[0]
    if all(term.scale < 0 for term in terms):
        return Term(fmpq(-1), (total([term.negated() for term in terms]),))
    return Term(fmpq(1), (total(terms),))


def raised(base: Node, exponent: fmpq) -> Term:
    """base^exponent. Negative whole powers, and one over a square root, go under the fraction bar."""
    if not exponent:
        return Term(fmpq(1))
    if exponent < 0 and (exponent.q == 1 or exponent == fmpq(-1, 2)):
        return raised(base, -exponent).inverse()
    return Term(fmpq(1), (base if exponent == 1 else Operation("power", (base, rational(exponent))),))


def length(node: Node) -> int:
    """The number of characters in print, by which the shorter of two equal trees is chosen."""
    return len(ScalarPrinter().text(node))
