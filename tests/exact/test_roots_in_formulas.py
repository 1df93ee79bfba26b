"""Formulas that hold a root of the time or a higher root of a parameter, against the same values with numbers."""

import random

import pytest
from flint import fmpq

from lyapcert.exact.elementary import power, time
from lyapcert.exact.parametric.domains import NONNEGATIVE, POSITIVE, Domain
from lyapcert.exact.positivity import nonnegative, positive
from lyapcert.exact.scalars import Unsupported, derivative, has_parameters, text

S, ZERO = time() + 1, fmpq(0)


def positive_parameter(order=None):
    domain = Domain(["a"], order and {"a": order})
    domain.constraints.append((domain.symbols["a"], POSITIVE))
    return domain, domain.symbols["a"]


@pytest.mark.parametrize("order", [2, 3, 4])
def test_arithmetic_commutes_with_giving_the_parameter_a_value(order):
    draw = random.Random(order)
    for _ in range(8):
        domain, a = positive_parameter()
        domain.expected_order = order
        c, d, e, f = (fmpq(draw.randrange(-2 * order, 2 * order), order) for _ in range(4))

        def value(a, c=c, d=d, e=e, f=f):
            return derivative((a * power(S, c) + power(S, d)) ** 2) / (a * power(S, e) + 2 * power(S, f))

        found = value(a)
        assert (found.at({"a": fmpq(5)}) if has_parameters(found) else found) == value(fmpq(5))


def test_a_sign_uses_the_exact_root():
    """s - 3 s^(1/3) + 2 = (u - 1)^2 (u + 2) touches zero at the start, and s - 3 s^(1/3) + 1.99 dips below."""
    _, a = positive_parameter()
    u = power(S, fmpq(1, 3))
    assert (a * u) ** 3 == a**3 * S and text(a / u) == "a*(t + 1)^(-1/3)"
    assert nonnegative(a * (S - 3 * u + 2), ZERO) and not positive(a * (S - 3 * u + 2), ZERO, closed=True)
    assert not nonnegative(a * (S - 3 * u + fmpq(199, 100)), ZERO)
    assert not nonnegative(a * u - 1, ZERO)
    assert not nonnegative(a * u, fmpq(-2))


def test_a_domain_has_one_root_of_the_time():
    _, a = positive_parameter()
    assert a * power(S, fmpq(1, 2))
    for other in (power(S, fmpq(1, 3)), power(S + 1, fmpq(1, 2))):
        with pytest.raises(Unsupported, match="powers of one"):
            a * other


def test_a_higher_root_is_taken_only_of_a_perfect_power_of_known_sign():
    _, a = positive_parameter(3)
    assert text(power(8 / a**2, fmpq(1, 3))) == "2/a^(2/3)"
    domain = Domain(["b"])
    b = domain.symbols["b"]
    for base in (a + 1, b**4):
        with pytest.raises(Unsupported, match="other than a square root"):
            power(base, fmpq(1, 4))
    domain.constraints.append((b - 1, NONNEGATIVE))
    assert power((b - 1) ** 4, fmpq(1, 4)) == b - 1
