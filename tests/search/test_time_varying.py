"""Proofs whose V depends on time: their rates against closed forms, and that they start early and stay short.

Most of these problems need one particular route or threshold of the search, which the test names.
"""

import math

import pytest

import lyapcert

CONVEX, SMOOTH, DISTANCE = "f: convex", "f: convex, smooth(1)", "|x - x*|^2"
COMPOSITE, GAP = "f: convex, smooth(1); g: convex", "f(x) + g(x) - f* - g*"
SGD = "x[k+1] = x[k] - a*(grad f(x[k]) + e[k])"
AVERAGED_PROX = "x[k+1] = prox(a*f, x[k]); z[k+1] = z[k] + w*(x[k+1] - z[k])"
AUSLENDER_TEBOULLE = (
    "y[k] = x[k] + 2/(k+2)*(z[k] - x[k]); z[k+1] = prox((k+2)/2*g, z[k] - (k+2)/2*grad f(y[k]));"
    "x[k+1] = x[k] + 2/(k+2)*(z[k+1] - x[k])"
)


def claim_of(dynamics, assume, **more):
    return lyapcert.certify(dynamics, assume, **more).first_theorem.claim


@pytest.mark.parametrize(
    ("dynamics", "assume", "more", "rate"),
    [
        ("x' = -grad f(x)/t", "f: strongly_convex(1)", {}, 2),
        ("x' = -grad f(x)/(t - 3)", "f: strongly_convex(1/2)", {}, 1),
        ("x' = -(1 + 1/t)*grad f(x)", "f: strongly_convex(1)", {}, 2),
        ("x' = -grad f(x)/t", "f: strongly_convex(1)", {"lyapunov": "t^2*(f(x) - f*)"}, 2),
        ("x' = -(1 + 1/t)*grad f(x)", "f: lojasiewicz(1, 3/4)", {}, 2),
    ],
)
def test_no_theorem_starts_at_a_pole_that_only_the_minimiser_passes(dynamics, assume, more, rate):
    """On x^2/2 the solutions are unbounded at the pole, unless they are zero."""
    claim, pole = claim_of(dynamics, assume, **more), 3 * ("t - 3" in dynamics)
    assert claim.rate == rate
    assert pole < claim.start <= pole + 1


@pytest.mark.parametrize(
    ("dynamics", "assume"),
    [
        ("x' = -h*grad f(x)/t", "f: strongly_convex(1)"),
        ("x' = -grad f(x)/t", "f: strongly_convex(h)"),
        ("x' = -h*(1 + 1/t)*grad f(x)", "f: strongly_convex(1)"),
        ("x' = -h*(1 + 1/t)*grad f(x)", CONVEX),
        ("x' = -h*(1 + 1/t)*grad f(x)", "f: lojasiewicz(1, 3/4)"),
    ],
)
def test_no_piece_of_a_range_starts_at_such_a_pole(dynamics, assume):
    pieces = lyapcert.certify(dynamics, assume, for_all="0 < h < 1").certificate["pieces"]
    assert {piece.get("start", "0") for piece in pieces} == {"1"}


def test_a_pole_that_only_stops_the_velocity_is_a_start():
    assert claim_of("x'' + 3/t*x' + grad f(x) = 0", CONVEX).start == 0


@pytest.mark.parametrize(
    ("dynamics", "assume", "params", "measure", "lyapunov", "rate"),
    [
        (AVERAGED_PROX, CONVEX, {"a": 3, "w": "1/(k+1)"}, "f(z) - f*", "3*k*(f(z) - f*) + |x - x*|^2/2", 1),
        (AVERAGED_PROX, CONVEX, {"a": "k+1", "w": "2/(k+2)"}, "f(z) - f*", "k*(k+1)*(f(z) - f*) + |x - x*|^2", 2),
        (AUSLENDER_TEBOULLE, COMPOSITE, None, GAP, f"k*(k+2)/4*({GAP}) + |z - x*|^2/2", 2),
    ],
)
@pytest.mark.parametrize("is_given", [True, False])
def test_averages_of_proximal_points_have_the_textbook_rate(
    dynamics, assume, params, measure, lyapunov, rate, is_given
):
    """They need Jensen's inequality where no gradient is taken. A given V starts at once only with its own weight."""
    claim = claim_of(dynamics, assume, params=params, measure=measure, lyapunov=lyapunov if is_given else None)
    assert (claim.decay, claim.rate, claim.start) == ("polynomial", rate, 0)


def test_the_wider_ansatz_finds_a_term_above_the_weight():
    """u is c/t^2, and V = t (f - f*) + |x - x* + t u|^2/2."""
    assert claim_of("x' = -grad f(x) + u; u' = -2/t*u", CONVEX).rate == 1


def test_an_exponent_that_is_a_multiple_of_the_data_is_exact():
    assert lyapcert.certify("x' = -1.8/(t + 1)*grad f(x)", "f: strongly_convex(1.8)").rate_exact == "162/25"


def test_an_exponent_that_is_a_quadratic_irrational_is_exact():
    result = lyapcert.certify("x' = -grad f(x)", CONVEX, lyapunov="2*t*(f(x) - f*) + |x - x*|^2/2")
    assert result.rate == pytest.approx(math.sqrt(3) / 2, rel=1e-15)


def test_a_given_v_of_its_own_order_needs_no_search_for_the_rate(monkeypatch):
    monkeypatch.setattr("lyapcert.search.time_varying.asymptotic_rate.maximise_rate", None)
    assert claim_of("x' = -grad f(x)", CONVEX, lyapunov="t*(f(x) - f*) + |x - x*|^2/2").rate == 1


@pytest.mark.parametrize(
    ("dynamics", "assume", "more", "latest"),
    [
        (SGD, "f: strongly_convex(0.7), smooth(1); e: noise(1)", {"params": {"a": "0.8/sqrt(k+1)"}}, 1),
        ("x[k+1] = x[k] + (x[k] - x[k-1])/2 - 0.4*grad f(x[k])", SMOOTH, {}, 0),
        ("x'' + 4.9/t*x' + grad f(x + x'/5) = 0", SMOOTH, {}, 0),
        ("x'' + 3.8/(t + 1)*x' + grad f(x) = 0", "f: strongly_convex(1e-6)", {}, 4096),
        ("x[k+1] = prox(sqrt(k + 1)*f, x[k])", CONVEX, {"measure": "f(x) - f*"}, 32),
        (SGD, SMOOTH + "; e: noise(1)", {"params": {"a": "(k + 2)^(-0.9)/2"}}, 0),
    ],
    ids=["half the contraction", "cuts", "more cuts", "scales", "brought forward", "few terms with radicals"],
)
def test_proofs_start_early(dynamics, assume, more, latest):
    assert claim_of(dynamics, assume, **more).start <= latest


def test_averaged_sgd_has_the_weight_k_and_the_floor_of_half_its_step():
    dynamics = SGD + "; z[k+1] = z[k] + (x[k] - z[k])/(k + 1)"
    result = lyapcert.certify(dynamics, SMOOTH + "; e: noise(1)", {"a": 0.3}, "f(z) - f*")
    assert (result.rate, result.start, result.logarithm) == (1, 0, False)
    assert result.noise_floor == pytest.approx(0.15)


def test_noise_that_can_be_spared_costs_no_logarithm():
    claim = claim_of(SGD, SMOOTH + "; e: noise(1)", params={"a": "(k + 2)^(-0.9)/2"})
    assert (str(claim.rate), claim.logarithm) == ("1/10", 0)


def test_a_rate_that_would_need_too_late_a_start_is_conceded():
    """Quadratics decay like exp(-12 t^(1/20)), and no V attains the supremum of what can be proved."""
    claim = claim_of("x'' + 0.6*(t + 1)^(-0.95)*x' + grad f(x) = 0", "f: strongly_convex(0.6), smooth(2)")
    assert claim.decay == "stretched" and 10 < claim.rate < 12
