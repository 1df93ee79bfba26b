"""Each kind of number is loaded only when it is met, and a new kind is an addition."""

import subprocess
import sys

import pytest
from flint import fmpq

from lyapcert.exact.kinds import Nonrational, Verdict
from lyapcert.exact.linear import Combination, Subspace
from lyapcert.exact.positivity import positive, regular, semidefinite
from lyapcert.exact.scalars import Unsupported, derivative, is_constant, leading, text
from lyapcert.exact.tree import Operation, Symbol, rational

PROGRAM = """
import sys
from flint import fmpq
from lyapcert.exact import elementary, ldl, positivity, scalars
x = {}
assert positivity.semidefinite([[x, x], [x, x]], fmpq(1)) and positivity.positive(x, fmpq(1), closed=True)
scalars.text(x), scalars.cost(x), ldl.squares([[x]])
print(*(kind for kind in ("algebraic", "time", "parametric") if "lyapcert.exact." + kind in sys.modules))
"""


@pytest.mark.parametrize(
    ("value", "loaded"),
    [
        ("elementary.power(fmpq(2, 3), -5)", ""),
        ("elementary.power(fmpq(2), fmpq(1, 2))", "algebraic"),
        ("3 / elementary.power(elementary.time(), fmpq(2, 3))", "time"),
    ],
)
def test_a_kind_is_loaded_when_it_is_met(value, loaded):
    run = subprocess.run([sys.executable, "-c", PROGRAM.format(value)], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == loaded


class Exponential(Nonrational):
    """factor * exp(pace * t), with as much arithmetic as the test needs."""

    def __init__(self, factor, pace):
        self.factor, self.pace = fmpq(factor), fmpq(pace)

    def __mul__(self, other):
        factor, pace = (other.factor, other.pace) if isinstance(other, Exponential) else (other, 0)
        return (
            Exponential(self.factor * factor, self.pace + pace) if factor and self.pace + pace else self.factor * factor
        )

    def inverse(self):
        return Exponential(1 / self.factor, -self.pace)

    def is_constant(self):
        return False

    def derivative(self):
        return self * self.pace

    def is_psd(self, matrix, start):
        return Verdict(len(matrix) == 1 and self.factor > 0)

    def tree(self, clock):
        exponent = Operation("product", (rational(self.pace), Symbol("clock", clock)))
        return Operation("product", (rational(self.factor), Operation("exp", (exponent,))))


def test_a_new_kind_joins_in_and_proves_only_what_it_answers():
    x = Exponential(3, 2)
    assert text(derivative(x**2) / x) == "12*exp(2*t)" and x / x == 1 and not is_constant(x)
    assert text(Subspace([Combination({0: x * x, 1: -x})]).pivots[1][0]) == "3*exp(2*t)"
    assert semidefinite([[x]], fmpq(0)) and not semidefinite([[-x]], fmpq(0))
    assert not regular(x, fmpq(0), closed=False) and not positive(x, fmpq(0), closed=False)
    with pytest.raises(Unsupported, match="not like a power"):
        leading(x)
