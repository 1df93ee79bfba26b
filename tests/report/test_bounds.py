"""Bounds as text and as numbers, times to accuracy, and hypotheses."""

import math
import re
from fractions import Fraction

import numpy as np
import pytest
from checker.test_kernel import (
    CONVEX,
    DESCENT,
    E2,
    FROM_STAR,
    FROM_X,
    LOGARITHMIC,
    NOISY,
    POLYAK,
    STRETCHED,
    altered,
    certificate,
)
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

import lyapcert
from lyapcert import ProblemError, check
from lyapcert.exact.elementary import power
from lyapcert.exact.scalars import to_float
from lyapcert.exact.time.functions import TIME
from lyapcert.model.sentences import Value
from lyapcert.report.bounds import bound_text, bound_value, time_to_accuracy, written_bound
from lyapcert.report.layout import as_in_a_paper
from lyapcert.report.numbers import Rounding
from lyapcert.report.text import TextPrinter

SGD = "x[k+1] = x[k] - 0.1*(grad f(x[k]) + e[k])"
SLOWER = "1.23456789012"


def read(text, first=None, t=None):
    """The value of a printed bound, with its juxtapositions read as products."""
    text = re.sub(r"V\(\d+\)", "V", text).replace("^", "**")
    text = re.sub(r"(?<=[\w)]) (?=[\w(])|(?<=\d)(?=[tk])", "*", text)
    return eval(text, {"exp": math.exp, "log": math.log, "sqrt": math.sqrt, "V": first, "t": t, "k": t})


def negated(certificate):
    """A measure that is negative, below any V."""
    return altered(certificate, measure="-|x - x*|^2")


@pytest.mark.parametrize(
    ("certificate", "text"),
    [
        (POLYAK, "9 exp(-4t/3) V(0)"),
        (CONVEX, "V(0)/t"),
        (DESCENT, "(81/100)^k V(0)"),
        (NOISY, "exp(-2t) V(0) + 1/2"),
        (LOGARITHMIC, "V(0)/(t + 1) + log(t + 1)/(t + 1)"),
        (STRETCHED, "exp(-4 sqrt(t)) V(0)"),
        (altered(POLYAK, start="2"), "9 exp(-4 (t - 2)/3) V(2)"),
        (altered(POLYAK, rate=SLOWER), "9 exp(-1.23456 t) V(0)"),
        (altered(DESCENT, start="3", rate="1/10^12"), "(1 - 1e-12)^(k - 3) V(3)"),
        (altered(STRETCHED, start="4"), "exp(-4 (sqrt(t) - sqrt(4))) V(4)"),
        (altered(LOGARITHMIC, start="1"), "2 V(1)/(t + 1) + log(t/2 + 1/2)/(t + 1)"),
        (altered(LOGARITHMIC, rate="1/2", logarithm="0", offset="2/sqrt(t + 1)"), "V(0)/sqrt(t + 1) + 2/sqrt(t + 1)"),
        (altered(LOGARITHMIC, offset="-1/(t + 1)"), "(V(0) + 1)/(t + 1) + log(t + 1)/(t + 1) - 1/(t + 1)"),
        (altered(NOISY, decay=None, rate="0", offset="t + 1/2"), "V(0) + t + 1/2"),
        (negated(NOISY), "exp(-2t) max(0, V(0)) + 1/2"),
    ],
)
def test_text_and_value_agree(certificate, text):
    theorem = check(certificate)
    assert bound_text(theorem) == text
    for t in (5, 12):
        exact = bound_value(theorem, 3, t)
        assert exact * (1 - 1e-12) <= read(text, 3, t) <= exact * (1 + 1e-3)


def test_rounding_is_reported():
    assert [written_bound(check(altered(POLYAK, rate=rate))).rounded for rate in ("4/3", SLOWER)] == [False, True]


def test_the_value_at_the_start_can_be_spelled_out():
    assert lyapcert.Result.of(check(CONVEX)).bound == "f(x(t)) - f* <= |x(0) - x*|^2/(2t)"


def test_a_fine_exponent_from_a_later_start():
    theorem = check(altered(LOGARITHMIC, start="2", rate="0.6667", logarithm="0", offset="9*(t + 1)^(-0.6667)"))
    assert read(bound_text(theorem), 1, 9) == pytest.approx(bound_value(theorem, 1, 9), rel=1e-5)


LONG = st.fractions(Fraction(1, 10**9), 10**9, max_denominator=10**14).map(lambda x: fmpq(x.numerator, x.denominator))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(LONG, LONG, LONG, st.booleans())
def test_long_numbers_are_rounded_the_safe_way(a, b, c, up):
    root = power(fmpq(2), fmpq(1, 2))
    for exact in (
        a,
        a * root + b,
        a / (TIME + b),
        (a * TIME - b) / (TIME**2 + c),
        a * power(TIME + 1, fmpq(-1, 3)) - c,
    ):
        text = TextPrinter("t").text(as_in_a_paper(Rounding("t", fmpq(0))(Value(exact, "up" if up else "down")), "t"))
        for t in (0.5, 1e4):
            truth = to_float(exact, t)
            assert (read(text, t=t) - truth) * (1 if up else -1) >= -1e-12 * abs(truth), text


def test_ornstein_uhlenbeck_moments():
    """For x^2/2 the second moment is exp(-2t) x0^2 + (1 - exp(-2t))/2; with steps 1/(t + 1) the bound is attained."""
    for t in (0.1, 1, 10):
        truth = 4 * math.exp(-2 * t) - math.expm1(-2 * t) / 2
        assert truth <= bound_value(check(NOISY), 4, t) <= truth + math.exp(-2 * t)
        assert bound_value(check(LOGARITHMIC), 4, t) == pytest.approx((4 + math.log(t + 1)) / (t + 1))


def test_euler_maruyama_on_a_function_that_is_not_quadratic():
    rng, x, step = np.random.default_rng(0), np.full(4000, 2.0), 0.005
    for _ in range(400):
        x += -(2 * x - np.sin(x)) * step + math.sqrt(step) * rng.normal(size=x.size)
    assert 0.5 < np.mean(x**2) / bound_value(check(NOISY), 4, 2.0) < 1


def test_outside_the_theorem_the_bound_is_infinite():
    assert bound_value(check(CONVEX), 1, 0) == bound_value(check(altered(POLYAK, start="2")), 1, 1) == math.inf


@pytest.mark.parametrize(
    ("certificate", "first", "epsilon", "time"),
    [
        (POLYAK, 2, 1e-6, 0.75 * math.log(18e6)),
        (POLYAK, 2, 100, 0),
        (CONVEX, 0.5, 1e-9, 5e8),
        (DESCENT, 1, 1e-3, math.ceil(math.log(1e-3) / math.log(0.81))),
        (NOISY, 1, 0.6, math.log(10) / 2),
        (LOGARITHMIC, 0, math.log(100) / 100, 99),  # this bound starts below epsilon, and then rises
    ],
)
def test_time_to_accuracy(certificate, first, epsilon, time):
    assert time_to_accuracy(check(certificate), first, epsilon).time == pytest.approx(time)


def test_a_floor_in_the_way():
    def theorem(variance):
        assume = f"f: strongly_convex(1), smooth(1); e: noise({variance})"
        return lyapcert.certify(SGD, assume=assume, measure="|x - x*|^2").theorem

    assert bound_text(theorem(1)) == "(81/100)^k V(0) + 1/19"
    blocked = time_to_accuracy(theorem(1), 1, 0.01)
    assert (blocked.time, blocked.noise_factor) == (None, pytest.approx(0.19))
    assert "0.19 times" in str(blocked)
    assert time_to_accuracy(theorem(0.191), 1, 0.01).time is None
    assert str(time_to_accuracy(theorem(0.189), 1, 0.01)) == "the bound is at most 0.01 for k >= 47"


@pytest.mark.parametrize("epsilon", [-1, math.nan, math.inf])
def test_bad_accuracies(epsilon):
    with pytest.raises(ProblemError, match="epsilon"):
        time_to_accuracy(check(POLYAK), 1, epsilon)


MINE = {"mine": {"of": "operator", "parameters": ["m"], "inequalities": ["<A(x), x - x*> >= m*|x - x*|^2"]}}


@pytest.mark.parametrize(
    ("dynamics", "assume", "more", "phrases"),
    [
        ("x' = -grad f(x)", "f: pl(1)", {}, ["any dimension", "continuously differentiable and", "global minimiser"]),
        ("x'' + x' + hess f(x)*x' + grad f(x) = 0", "f: strongly_convex(1)", {}, ["twice continuously"]),
        (
            "dx = -grad f(x)*dt + dB + S*dW",
            "f: strongly_convex(1); S: noise(2)",
            {"params": {"dim": 7}, "measure": "|x - x*|^2"},
            ["dimension 7", "independent", "tr(S S^T) <= 2", "martingale"],
        ),
        (
            SGD,
            "f: strongly_convex(1), smooth(2); e: expected_smoothness(2, 3)",
            {"memory": 1},
            ["E[|grad f(x[k]) + e[k]|^2] <= 8 (f(x[k]) - f*) + 6", "mean zero", "k >= 0", "second moments"],
        ),
        (
            "x[k] = prox(g, z[k]); y[k] = prox(2*f, 3*x[k] - 2*z[k]); z[k+1] = z[k] + (y[k] - x[k])/4",
            "f: strongly_convex(1), smooth(2); g: convex",
            {},
            ["lower semicontinuous", "grad g(x*) + grad f(x*) = 0", "z* = x* + grad g(x*)"],
        ),
        ("x' = -grad f(x) - 2*grad g(x)", "f: strongly_convex(1); g: convex", {}, ["grad f(x*) + 2 grad g(x*) = 0"]),
        (
            "x[k+1] = resolvent(B, x[k])",
            "B: mine(3)",
            {"classes": MINE},
            ["3 |u - x*|^2 <= <B(u), u - x*> for all u, and every value", "exists and is unique"],
        ),
    ],
)
def test_hypotheses(dynamics, assume, more, phrases):
    stated = " ".join(lyapcert.certify(dynamics, assume=assume, **more).text().split())
    assert [phrase for phrase in phrases if phrase not in stated] == []


def test_a_rounded_progress_is_not_negative_at_the_start():
    found = lyapcert.certify("x' = -grad f(x)/sqrt(t + 2)", assume="f: lojasiewicz(1, 0.95)").first_theorem.certificate
    for start in (1, 7, 1000):
        for progress in ("sqrt(t + 2)", "(t + 2)^0.4667/3", "0.123456789*sqrt(t + 2)"):
            text = bound_text(check(altered(found, start=str(start), progress=progress, rate="1/2")))
            assert read(text, 1e9, start) >= 1e9 * (1 - 1e-4), text


def test_less_noise_does_not_shrink_a_floor_that_has_another_cause():
    """With no noise at all, these facts leave the floor 9/20."""
    bounded = lyapcert.define_class("bounded", "|grad f(x)|^2 <= G^2", parameters="G")
    assume = "f: strongly_convex(1), bounded(3); e: noise(1)"
    accuracy = lyapcert.certify(SGD, assume=assume, classes=bounded, measure="|x - x*|^2").time_to_accuracy(0.1, 1)
    assert (accuracy.time, accuracy.noise_factor) == (None, None)


def test_a_bound_without_a_decay_may_be_small():
    assert "not known to stay below" in str(time_to_accuracy(check(altered(CONVEX, decay=None, rate="0")), 1, 1))


def test_the_past_of_noises_with_different_indices():
    dynamics = "x[k+1] = x[k] - (grad f(x[k]) + e[k] + w[k-1])/10"
    result = lyapcert.certify(dynamics, assume="f: strongly_convex(1), smooth(1); e, w: noise(1)")
    assert "That past includes e[k-1] and w[k-2]." in result.text()


@pytest.mark.parametrize("dynamics", ["X' = V; V' = -2*V - grad f(X)", "x'' + 2*x' + grad V(x) = 0"])
def test_the_lyapunov_function_gives_way_to_the_problems_own_v(dynamics):
    result = lyapcert.certify(dynamics, assume=f"{'f' if 'f(' in dynamics else 'V'}: strongly_convex(1)")
    assert "V_1(0)" in result.bound and "V_1 = " in result.text() and "V(0)" not in result.text()


def test_the_symbols_of_a_proof_give_way_too():
    sde = "dx = -K*T*grad U(x)*dt + Sigma*dB"
    result = lyapcert.certify(sde, "U: strongly_convex(1), smooth(2); Sigma: noise(1)", {"K": 1, "T": 2})
    assert "tr(Sigma transpose(Sigma))" in result.text()
    assert all(symbol in result.latex() for symbol in (r"\Sigma _{1}", "K_{1}", "U_{1}"))


def test_a_steep_polynomial_decay_has_a_time_to_accuracy():
    multipliers = dict.fromkeys((f"strong {FROM_X}", f"strong {FROM_STAR}"), "200/(t + 1)")
    steep = certificate(
        "x' = -100*grad f(x)/(t + 1)", "f: strongly_convex(1)", "polynomial", "200", {E2: "1"}, multipliers
    )
    steep = altered(steep, measure=E2, shift="1", contraction="200/(t + 1)")
    assert time_to_accuracy(check(steep), 1, 1e-3).time == pytest.approx(1000 ** (1 / 200) - 1)
