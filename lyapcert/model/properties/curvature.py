"""Bounds on the curvature of a function, and the convex functions that are used through prox.

All of a function's bounds are met in one interval, from which `model/facts.py` makes the interpolation inequalities.
"""

from collections.abc import Iterator, Sequence

from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import sign
from lyapcert.model.forms import Fact, Form, Label, Sample, dot, fact
from lyapcert.model.properties.base import Interval, Property, Wording
from lyapcert.model.sentences import Sentence, sentence, weighted_sum
from lyapcert.model.syntax import Call, squared_norm


class Curvature(Property):
    """A property that says no more than that the curvature lies in `slopes`."""

    subject, interpolates = "function", True

    def quadratics(self) -> Interval | None:
        return self.slopes()


class Convex(Curvature):
    """The curvature is at least 0."""

    name, words, implies_convexity = "convex", "convex", True

    def slopes(self) -> Interval:
        return ZERO, None


class StronglyConvex(Curvature):
    """f - mu/2 |x|^2 is convex."""

    name, parameters, words = "strongly_convex", ("mu",), "{}-strongly convex"
    implies_convexity = True

    def slopes(self) -> Interval:
        return self.values[0], None

    def isolates(self) -> bool:
        return sign(self.values[0]) > 0


class WeaklyConvex(Curvature):
    """f + rho/2 |x|^2 is convex."""

    name, parameters, words = "weakly_convex", ("rho",), "{}-weakly convex"

    def slopes(self) -> Interval:
        return -self.values[0], None

    def definition(self, wording: Wording) -> Sentence:
        u = wording.points[0]
        shifted = weighted_sum([(ONE, Call("value", wording.name, (u,))), (self.values[0] / 2, squared_norm(u))])
        return sentence("{} is convex in {}", shifted, u)


class Smooth(Curvature):
    """The gradient is L-Lipschitz. That does not imply convexity."""

    name, parameters, words = "smooth", ("L",), "{}-smooth"
    needs_gradient = void_at_infinity = True

    def slopes(self) -> Interval:
        return -self.values[0], self.values[0]


class Indicator(Convex):
    """0 on a closed convex set, and infinite outside it. Only a subgradient shows that a point is in the set."""

    name, words, has_no_gradient = "indicator", "the indicator of a closed convex set", True
    is_set = True

    def facts(self, subject: Label, samples: Sequence[Sample]) -> Iterator[Fact]:
        for sample in samples:
            if sample.gradient is not None:
                yield fact(("value of ", subject, " at ", sample.label), Form(sample.value or {}), equality=True)

    def quadratics(self) -> Interval:
        return ZERO, ZERO


class Support(Convex):
    """The greatest <g, x> over a closed convex set, which the subgradients g at x attain."""

    name, words, has_no_gradient = "support", "the support function of a closed convex set", True

    def facts(self, subject: Label, samples: Sequence[Sample]) -> Iterator[Fact]:
        for sample in samples:
            if sample.gradient is not None:
                attained = Form(sample.value or {}) - dot(sample.gradient, sample.point)
                yield fact(("value of ", subject, " at ", sample.label), attained, equality=True)

    def quadratics(self) -> Interval:
        return ZERO, ZERO
