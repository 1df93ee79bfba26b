"""The test of class membership, on members and near misses of every property."""

import numpy as np
import pytest
from flint import fmpq

from lyapcert.language import read_problem
from lyapcert.model.forms import dot
from lyapcert.model.oracles import Oracle
from lyapcert.model.properties.base import Property
from lyapcert.model.system import system_of
from lyapcert.studies import functions
from lyapcert.studies.simulate.objections import samples_about
from lyapcert.tightness.members import curvature_range, extreme_power
from lyapcert.tightness.membership import Samples, broken_property, is_member_at

ORIGIN = np.zeros((1, 2))
QUADRATIC, ROTATION = functions.quadratic(1, 4), functions.rotation(3, 5)


def oracle_of(assume):
    step = "resolvent(A, x[k])" if assume[0] == "A" else "prox(f, x[k])"
    return system_of(read_problem(dynamics=f"x[k+1] = {step}", assume=assume)).dynamics.oracles[assume[0]]


def passes(assume, function):
    solution = Samples(ORIGIN, ORIGIN, np.zeros(1))
    return broken_property(oracle_of(assume), solution, samples_about(function, ORIGIN[0])) is None


@pytest.mark.parametrize(
    ("assume", "function", "edge", "beyond"),
    [
        ("f: strongly_convex({})", QUADRATIC, 1, 1.001),
        ("f: smooth({})", QUADRATIC, 4, 3.999),
        ("f: pl({})", QUADRATIC, 1, 1.001),
        ("f: restricted_secant({})", QUADRATIC, 1, 1.001),
        ("f: quasi_strongly_convex({})", QUADRATIC, 1, 1.001),
        ("f: quadratic_growth({})", QUADRATIC, 1, 1.001),
        ("f: quasar_convex({})", functions.power(1.5), 1.5, 1.501),
        ("f: lojasiewicz({}, 3/4)", functions.power(4), 4, 4.004),
        ("A: strongly_monotone({})", ROTATION, 3, 3.001),
        ("A: lipschitz({})", ROTATION, 5, 4.999),
        ("A: cocoercive({})", ROTATION, "3/25", 0.1201),
    ],
)
def test_a_constant_is_met_and_a_slightly_better_one_is_not(assume, function, edge, beyond):
    assert passes(assume.format(edge), function) and not passes(assume.format(beyond), function)


def test_functions_without_a_gradient_are_tested_through_their_proximal_maps():
    box, l1 = functions.box(), functions.l1()
    assert passes("f: indicator", box) and passes("f: support", l1) and passes("f: convex", l1)
    assert not passes("f: indicator", l1) and not passes("f: support", box) and not passes("f: strongly_convex(1)", l1)


def test_the_extreme_power_is_read_from_the_facts():
    assert extreme_power(oracle_of("f: lojasiewicz(4, 3/4)")) == (pytest.approx(1), 4)
    assert extreme_power(oracle_of("f: lojasiewicz(4, 1/2)")) is None


def test_a_new_property_needs_no_code_of_its_own():
    class Sector(Property):
        name, subject, parameters = "sector", "function", ("a", "b")

        def about_solution(self, F, g, e):
            return {"sector": dot(g - e * self.values[0], e * self.values[1] - g)}

    known = oracle_of("f: pl(1)")
    oracle = Oracle("f", [Sector(known.properties[0].node, [fmpq(1), fmpq(4)])], known.calls)
    oracle.samples = known.samples[:1]
    points = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    assert is_member_at(oracle, QUADRATIC, points) and not is_member_at(oracle, functions.quadratic(1, 4.01), points)
    assert curvature_range(oracle) == (1, 4)
