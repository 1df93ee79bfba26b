"""Properties of an operator A. Between two points, dx and dg are the differences of the points and of A's values."""

from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import sign
from lyapcert.model.forms import Form, Vector, dot, norm2
from lyapcert.model.properties.base import Interval, Property


class BetweenPoints(Property):
    """A property that holds between any two points. The operator c x has it if c lies in `slopes`."""

    subject, interpolates = "operator", True

    def quadratics(self) -> Interval:
        return self.slopes()


class Monotone(BetweenPoints):
    """<dg, dx> >= 0."""

    name, words = "monotone", "monotone"

    def slopes(self) -> Interval:
        return ZERO, None

    def between(self, dx: Vector, dg: Vector) -> Form:
        return dot(dg, dx)


class StronglyMonotone(BetweenPoints):
    """<dg, dx> >= mu |dx|^2."""

    name, parameters, words = "strongly_monotone", ("mu",), "{}-strongly monotone"

    def slopes(self) -> Interval:
        return self.values[0], None

    def between(self, dx: Vector, dg: Vector) -> Form:
        return dot(dg - dx * self.values[0], dx)

    def isolates(self) -> bool:
        return sign(self.values[0]) > 0


class Cocoercive(BetweenPoints):
    """<dg, dx> >= c |dg|^2."""

    name, parameters, words = "cocoercive", ("c",), "{}-cocoercive"

    def slopes(self) -> Interval:
        return ZERO, ONE / self.values[0] if self.values[0] else None

    def between(self, dx: Vector, dg: Vector) -> Form:
        return dot(dg, dx - dg * self.values[0])


class Lipschitz(BetweenPoints):
    """|dg| <= L |dx|."""

    name, parameters, words, void_at_infinity = "lipschitz", ("L",), "{}-Lipschitz", True

    def slopes(self) -> Interval:
        return -self.values[0], self.values[0]

    def between(self, dx: Vector, dg: Vector) -> Form:
        return norm2(dx) * (self.values[0] * self.values[0]) - norm2(dg)


class WeakMinty(Property):
    """<A(x), x - x*> >= -rho |A(x)|^2."""

    name, subject, parameters = "weak_minty", "operator", ("rho",)
    words = "subject to the weak Minty condition with constant {}"

    def about_solution(self, F: Form, g: Vector, e: Vector) -> dict[str, Form]:
        return {"weak Minty": dot(g, e + g * self.values[0])}

    def quadratics(self) -> Interval:
        return ZERO, None
