"""Bounds in the initial data and the second stage: written by hand, accepted, and refused just across each line."""

import math

import numpy as np
import pytest
from checker.test_kernel import CONVEX, DESCENT, E2, FROM_STAR, FROM_X, HAIR, F, altered, certificate
from scipy.linalg import expm

from lyapcert import CertificateError, Result, check

V2, EV = "|x'|^2", "<x - x*, x'>"


def with_corollary(original, constant, time="0", reference="distance", origin="0", level="0", **multipliers):
    corollary = {"origin": origin, "time": time, "reference": reference, "constant": constant, "level": level}
    return {**original, "corollary": {**corollary, "V": {}, **multipliers}}


def text_of(certificate):
    return " ".join(Result.of(check(certificate)).text().split())


def test_the_constant_is_the_line():
    result = Result.of(check(with_corollary(CONVEX, "1/2")))
    assert (result.value_at(10), result.value_at(10, 4), result.constant) == pytest.approx((1 / 20, 1 / 5, 1 / 2))
    assert result.relative_to == "|x(0) - x*|^2"
    with pytest.raises(CertificateError, match="corollary for V"):
        check(with_corollary(CONVEX, f"1/2 - {HAIR}"))


def test_a_later_origin_takes_v_there():
    assert Result.of(check(with_corollary(CONVEX, "2", "2", "sum", "2"))).value_at(10) == pytest.approx(2 / 10)
    with pytest.raises(CertificateError):
        check(with_corollary(CONVEX, "1", "2", "sum", "2"))
    with pytest.raises(CertificateError, match="time at which it starts"):
        check(with_corollary(CONVEX, "2", "2", "sum"))


ONE_STEP = {"interpolation of f at x* from x[0]": "9/50", "interpolation of f at x[0] from x*": "9/50"}


def test_a_late_proof_is_joined_by_its_first_step():
    late = altered(DESCENT, start="1")
    result = Result.of(check(with_corollary(late, "81/100", "1", V=ONE_STEP)))
    assert (result.value_at(0), result.value_at(5)) == (math.inf, pytest.approx(0.81**5))
    assert result.constant == pytest.approx(1)
    assert "|x[k] - x*|^2 <= 0.81 (81/100)^(k - 1) |x[0] - x*|^2 for k >= 1" in " ".join(result.text().split())
    for wrong in (with_corollary(late, f"81/100 - {HAIR}", "1", V=ONE_STEP), with_corollary(late, "1")):
        with pytest.raises(CertificateError, match="corollary"):
            check(wrong)


@pytest.mark.parametrize(
    "changes",
    [{"constant": "-1"}, {"level": "-1"}, {"constant": "k"}, {"time": "1/2"}, {"time": "10^9"}, {"origin": "1"}]
    + [
        {"reference": "given"},
        {"reference": None},
        {"V": None},
        {"V": {"made up": "1"}},
        {"W": {}},
        {"time": "sqrt(2)"},
    ],
)
def test_a_faulty_corollary_refuses_the_whole_certificate(changes):
    valid = with_corollary(DESCENT, "1")
    assert check({**DESCENT, "also": [{key: x for key, x in valid.items() if key not in ("format", "problem")}]}).also
    with pytest.raises(CertificateError):
        check({**valid, "corollary": {**valid["corollary"], **changes}})


def test_each_step_of_a_noise_has_its_own_level():
    """x[1] = e[0] and x[2] = e[1] on x^2/2, with the variance k + 1."""
    problem = {"measure": "|x[k] - x*|^2"}
    dynamics, assume = "x[k+1] = x[k] - grad f(x[k]) + e[k]", "f: strongly_convex(1), smooth(1); e: noise(k + 1)"
    proof = certificate(
        dynamics, assume, None, "0", {"|x[k] - x*|^2": "1"}, {"noise bound on e[k]": "1"}, None, problem
    )
    proof |= {"contraction": "1", "noise": "k + 1", "offset": "k"}
    second = {"noise bound on e[1]": "1"}
    assert check(with_corollary(proof, "0", "2", level="2", V=second))
    with pytest.raises(CertificateError):
        check(with_corollary(proof, "0", "2", level="1", V=second))


# On x'' + 3x' + 2 grad f = 0, V = f(x) - f* - |x - x*|^2/2 + |x - x* + x'/2|^2 has the rate 2 and bounds no measure.
# With z = x - x* + x'/2, the distance obeys (x - x*)' = 2 (z - (x - x*)). So W = |x - x*|^2/4 has W' <= -3W + |z|^2.
TWO_STAGES = certificate(
    "x'' + 3*x' + 2*grad f(x) = 0",
    "f: strongly_convex(1)",
    "exponential",
    "2",
    {F: "1", E2: "1/2", EV: "1", V2: "1/4"},
    {f"strong {FROM_X}": "2"},
    problem={"measure": E2},
    contraction="2",
    weight="1/4",
    rule="second_stage",
    nonnegative={f"strong {FROM_STAR}": "1"},
    second={E2: "1/4"},
    second_contraction="3",
    second_decrease={f"strong {FROM_STAR}": "1"},
)


def test_two_stages_attain_the_rate_and_the_constant_of_a_quadratic():
    result = Result.of(check(TWO_STAGES))
    assert result.bound == "|x(t) - x*|^2 <= 4 exp(-2t) max(V(0), W(0))"
    for start in np.random.default_rng(0).normal(size=(20, 2)):
        data = {"x": start[0], "x'": start[1], "x*": 0, "f(x) - f*": start[0] ** 2 / 2}
        for t in (0, 0.5, 3):
            assert (expm(t * np.array([[0, 1], [-2, -3]])) @ start)[0] ** 2 <= result.bound_at(t, data) * (1 + 1e-12)
    from_rest = {"x": 1, "x'": 0, "x*": 0, "f(x) - f*": 0.5}
    assert result.bound_at(20, from_rest) == pytest.approx((2 * math.exp(-20)) ** 2)
    assert "W =" in result.latex() and result.lyapunov.endswith("; 1/4*|x - x*|^2")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"second_contraction": f"3 + {HAIR}"}, "second decrease"),
        ({"second_contraction": "1"}, "at least as fast"),
        ({"weight": f"1/4 + {HAIR}"}, "lower bound"),
        ({"nonnegative": {}}, "sign of V"),
        ({"rate": f"2 + {HAIR}"}, "slower"),
        ({"first_offset": "-1"}, "offset of V"),
        ({"noise": "1"}, "offset of V"),
        ({"second_noise": "1"}, "absorb"),
        ({"noise": "2", "first_offset": "1", "second_noise": "2", "offset": f"1 - {HAIR}"}, "absorb"),
        ({"second": {E2: "1/(4*t)"}}, "not finite"),
    ],
)
def test_altered_second_stages(changes, words):
    with pytest.raises(CertificateError, match=words):
        check(altered(TWO_STAGES, **changes))


def test_the_floor_of_two_stages():
    """(m + (q - r) n/r)/q, over the weight."""
    assert check(altered(TWO_STAGES, noise="2", first_offset="1", second_noise="2", offset="1")).floor == 4


def argument(whole):
    return {key: value for key, value in whole.items() if key not in ("format", "problem")}


def test_bounds_relative_to_different_things_are_not_compared():
    by_distance, by_measure = with_corollary(DESCENT, "5"), with_corollary(DESCENT, "1", reference="measure")
    result = Result.of(check({**by_measure, "also": [argument(by_distance)]}))
    assert (result.value_at(0), result.constant) == (5, 5)


def test_each_corollary_states_its_own_hypotheses():
    first, second = (with_corollary(altered(DESCENT, start="1"), size, "1", V=ONE_STEP) for size in ("1", "2"))
    assert text_of({**first, "also": [argument(second)]}).count("The equations hold for every k >= 0") == 2
