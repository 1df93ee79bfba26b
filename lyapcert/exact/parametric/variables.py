"""The variables of the polynomials that formulas are made of, and the limits on their size.

In order, they are four square roots, one power of the time, the time, and then the parameters.
"""

from collections.abc import Mapping, Sequence

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from lyapcert.exact.budget import Unsupported, spend

POWER, CLOCK = 4, 5
"""The indices of the power of time and of the time. Each square root triples the cases in the proof of a sign."""

MAX_TERMS = 20_000  # of a formula, and of a product before it is collected
MAX_DEGREE = 100  # far past what a cylindrical decomposition can finish


def limit_formula(terms: int = 0, degree: int = 0) -> None:
    """Refuse a formula of this size, before it is computed."""
    if terms > MAX_TERMS or degree > MAX_DEGREE:
        raise Unsupported(f"a formula is too large: the limits are {MAX_TERMS} terms and degree {MAX_DEGREE}")


class Variables:
    """A ring of polynomials, with the square roots that it has so far.

    For a parameter that `rooted` gives the order n, the variable is its n-th root. So sqrt(mu) needs none of the four.
    """

    def __init__(self, names: Sequence[str], rooted: Mapping[str, int]) -> None:
        self.names, self.rooted = tuple(names), {name: rooted[name] for name in names if name in rooted}
        self.ring = fmpq_mpoly_ctx.get(("x", CLOCK + 1 + len(names)), "lex")
        self.one = self.ring.constant(1)
        self.roots: list[fmpq_mpoly] = []
        """The squares of the first variables. No product of them is a square."""
        self.shift = fmpq(0)
        """The variable u at POWER is a power of t + shift."""
        self.order = 0
        """If that power is a fixed root, the n with u^n = t + shift. Otherwise 0."""

    def in_time(self, p: fmpq_poly) -> fmpq_mpoly:
        """A polynomial in the time alone, as a member of the ring."""
        return sum((c * self.ring.gen(CLOCK) ** i for i, c in enumerate(p.coeffs())), self.ring.constant(0))

    def reduced(self, p: fmpq_mpoly) -> fmpq_mpoly:
        """The same value, linear in each square root, and of degree below `order` in a root of the time."""
        for index, square in enumerate(self.roots):
            if p.degrees()[index] > 1:
                p %= self.ring.gen(index) ** 2 - square
        return p % self.root_relation() if self.order and p.degrees()[POWER] >= self.order else p

    def root_relation(self) -> fmpq_mpoly:
        """u^order - (t + shift), which is zero. It is irreducible, so no lower powers of u are related."""
        return self.ring.gen(POWER) ** self.order - self.ring.gen(CLOCK) - self.shift

    def split(self, p: fmpq_mpoly) -> tuple[fmpq_mpoly, fmpq_mpoly, fmpq_mpoly] | None:
        """(a, b, a^2 - b^2 s^2), where p = a + b s for one of its square roots s. None if it has none."""
        for index, square in enumerate(self.roots):
            if p.degrees()[index] > 0:
                a, b = p.subs({index: 0}), p.derivative(index)
                limit_formula(len(p) ** 2)
                return a, b, self.reduced(a * a - b * b * square)
        return None

    def rationalised(self, p: fmpq_mpoly) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """(q, p q), where p q has no root.

        a + b s is multiplied by a - b s, for one square root s after another, and then a root of the time goes too.
        """
        conjugates = self.one
        while parts := self.split(p):
            conjugates, p = self.reduced(conjugates * (2 * parts[0] - p)), parts[2]
        if self.order and p.degrees()[POWER] > 0:
            adjugate = self._adjugate(p)
            conjugates, p = self.reduced(conjugates * adjugate), self.reduced(p * adjugate)
        return conjugates, p

    def _adjugate(self, p: fmpq_mpoly) -> fmpq_mpoly:
        """The q for which p q is free of the root u of the time, by the Faddeev-LeVerrier recursion.

        That needs the traces of multiplication by a polynomial in u, each of which is `order` times its term in u^0.
        """
        adjugate = self.one
        for step in range(1, self.order):
            limit_formula(len(p) * len(adjugate))
            spend(len(p) * len(adjugate))
            product = self.reduced(p * adjugate)
            adjugate = product - product.subs({POWER: 0}) * fmpq(self.order, step)
        return adjugate

    def moved(self, p: fmpq_mpoly, steps: fmpq) -> fmpq_mpoly:
        """p with t + steps in the place of t."""
        degree, variables = max(0, int(p.degrees()[CLOCK])), list(self.ring.gens())
        spend(len(p) * degree * (degree * steps.height_bits() / 400) ** 1.5)
        variables[CLOCK] += steps
        return p.compose(*variables)
