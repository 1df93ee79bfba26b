"""Tuned parameters against optima that are known in closed form."""

import json
import math
from fractions import Fraction

import pytest
from flint import fmpq

import lyapcert
from lyapcert import ProblemError
from lyapcert.cli import main
from lyapcert.search.ranking import Merit
from lyapcert.studies.tune.landscape import Axis, Landscape
from lyapcert.studies.tune.line import search_line
from lyapcert.studies.tune.scores import REFUSED, Evaluation, Score
from lyapcert.studies.tune.simplex import search_box

OSCILLATOR = "x'' + b*x' + grad f(x) = 0"
DESCENT = "x[k+1] = x[k] - a*grad f(x[k])"
SDE = "dx = -h*grad f(x)*dt + h*S*dB"
STRONG, BOTH, DISTANCE = "f: strongly_convex(1)", "f: strongly_convex(1), smooth(10)", "|x - x*|^2"


def assert_reaches(result, best, loss=1e-4):
    assert best * (1 - loss) <= result.rate <= best * (1 + 1e-12)
    assert float(lyapcert.check(result.certificate).claim.rate) == pytest.approx(result.rate)


@pytest.mark.parametrize(("mu", "span"), [(1, (0.5, 4)), (1e-4, (0, 1000)), (3, (-5, 7)), (1e6, (1e-3, 1e9))])
def test_the_best_damping_is_a_supremum_at_a_kink(mu, span):
    result = lyapcert.tune(OSCILLATOR, "f: strongly_convex(mu)", {"mu": mu}, over={"b": span})
    assert_reaches(result, math.sqrt(2 * mu))
    assert float(Fraction(result.params["b"])) == pytest.approx(3 * math.sqrt(mu / 2), rel=2e-4)


@pytest.mark.parametrize("L", [10, 10_000])
def test_the_best_step_is_found_exactly_where_almost_every_step_diverges(L):
    result = lyapcert.tune(DESCENT, f"f: strongly_convex(1), smooth({L})", measure=DISTANCE, over={"a": (0, 1)})
    assert result.params == {"a": f"2/{L + 1}"}


def test_a_smooth_peak_of_an_operator_method():
    result = lyapcert.tune("x[k+1] = x[k] - a*A(x[k])", "A: strongly_monotone(1), lipschitz(3)", over={"a": (0, 5)})
    assert (result.params, result.rate_exact) == ({"a": "1/9"}, "1/9")


def test_douglas_rachford_over_a_range_that_is_partly_refused():
    dynamics = "u[k] = prox(a*f, x[k]); w[k] = prox(a*g, 2*u[k] - x[k]); x[k+1] = x[k] + w[k] - u[k]"
    result = lyapcert.tune(dynamics, "f: strongly_convex(1), smooth(16); g: convex", over={"a": (-3, 10)})
    assert result.params == {"a": "1/4"}
    assert_reaches(result, 1 - (4 / 5) ** 2, 1e-6)


def test_an_optimum_at_an_end_that_is_a_formula():
    result = lyapcert.tune(DESCENT, "f: strongly_convex(1), smooth(L)", {"L": 7}, over={"a": (0, "1/L")})
    assert result.params["a"] == "1/7"


def test_a_plateau_gives_a_simple_value():
    result = lyapcert.tune("x'' + r/t*x' + grad f(x) = 0", "f: convex", over={"r": (0.5, 10)})
    assert result.rate == 2
    assert 3 <= int(result.params["r"]) <= 10


def test_the_exponent_of_an_averaged_step():
    dynamics, step = SDE + "; dz = (x - z)/t*dt", {"h": "(t+1)^(-alpha)"}
    result = lyapcert.tune(dynamics, "f: convex; S: noise(1)", step, "f(z) - f*", over={"alpha": (0.05, 0.99)})
    assert (result.params["alpha"], result.rate) == ("1/2", 0.5)


def test_a_bound_that_tends_to_zero_beats_an_exponential_one_with_a_floor():
    result = lyapcert.tune(SDE, STRONG + "; S: noise(1)", {"h": "(t+1)^(-p)"}, DISTANCE, over={"p": (0, 2)})
    assert (result.decay, result.rate, result.noise_floor) == ("polynomial", 1, 0)


@pytest.mark.parametrize(("low", "decay"), [(0, "exponential"), (0.2, "stretched")])
def test_the_fastest_kind_wins_over_a_greater_number(low, decay):
    result = lyapcert.tune("x' = -grad f(x)*(t+1)^(-p)", STRONG, over={"p": (low, 2)})
    assert (result.decay, float(Fraction(result.params["p"]))) == (decay, low)


def test_two_parameters_reach_the_rate_of_critical_damping():
    result = lyapcert.tune("x'' + b*x' + grad f(x + c*x') = 0", BOTH, over={"b": (0, 5), "c": (0, 2)})
    assert_reaches(result, 2, 1e-3)


def test_three_parameters_give_triple_momentum():
    dynamics = "y[k] = x[k] + c*(x[k] - x[k-1]); x[k+1] = x[k] + b*(x[k] - x[k-1]) - a*grad f(y[k])"
    box = {"a": (0, 0.2), "b": (0, 1), "c": (0, 2)}
    result = lyapcert.tune(dynamics, "f: strongly_convex(2), smooth(50)", measure=DISTANCE, over=box)
    assert_reaches(result, 1 - (4 / 5) ** 2, 1e-3)


def best_of(height, size):
    def measure(values, rival):
        found = height(*map(float, values))
        return Evaluation(REFUSED if found is None else Score.of(Merit.of_decay("exponential", found, to_zero=True)))

    landscape = Landscape([Axis(fmpq(0), fmpq(1))] * size, measure, lambda landscape: None)
    (search_line if size == 1 else search_box)(landscape)
    return landscape.best.score.rate


@pytest.mark.parametrize(
    ("height", "size"),
    [
        (lambda x: 2 + x - 0.7371 if x < 0.7371 else None, 1),
        (lambda x: 2 - abs(x - 0.5625), 1),
        (lambda x: max(1.9 - abs(x - 0.25), 2 - 9 * abs(x - 0.81)), 1),
        (lambda x: 2 - abs(x - 0.431) if 0.42 < x < 0.44 else None, 1),
        (lambda x, y: 2 - 20 * abs(y - x * x) - abs(x - 0.613), 2),
        (lambda x, y: 2 + x + y - 1.3 if x + y <= 1.3 and x > 0.6 else None, 2),
    ],
    ids=["cliff", "between equal neighbours", "two peaks", "island", "curved ridge", "slanted cliff"],
)
def test_the_searches_on_hard_landscapes_whose_top_is_two(height, size):
    assert best_of(height, size) == pytest.approx(2, rel=1e-4)


def test_a_box_with_no_certificate_claims_none():
    result = lyapcert.tune(DESCENT, BOTH, over={"a": (0.3, 1)})
    assert result.status != "certified"
    assert "gave no rate" in result.tried[0]


def test_an_interruption_carries_the_best_theorem_so_far():
    def progress(line):
        if line.startswith("5 trials"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        lyapcert.tune(OSCILLATOR, STRONG, over={"b": (0.5, 4)}, progress=progress)
    assert 1 < caught.value.result.rate < math.sqrt(2)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, "over must name"),
        ({"over": {"b": (4, 1)}}, "low < high"),
        ({"over": {"b": (1, 2, 3)}}, "a pair"),
        ({"over": {"b": (0, math.inf)}}, "finite"),
        ({"over": {"b": (0, "t")}}, "depend on t"),
        ({"over": {"b": (1, 2), "c": (1, 2)}}, "nothing uses"),
        ({"over": {"b": (1, 2)}, "params": {"b": 1}}, "both a value and a range"),
        ({"over": {"b": (1, 2)}, "rate": 1}, "rate cannot"),
        ({"over": {"b": (1, 2)}, "assume": "f: strongly_convex(mu)"}, "'mu' has no value"),
    ],
)
def test_bad_input_is_named(given, words):
    with pytest.raises(ProblemError, match=words):
        lyapcert.tune(OSCILLATOR, **{"assume": STRONG, **given})


def test_the_command_prints_json_alone_on_standard_output(capsys):
    command = ["tune", DESCENT, "--assume", BOTH, "--measure", DISTANCE, "--over"]
    assert main([*command, "a=0.001:1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["params"] == {"a": "2/11"}
    assert main([*command, "a=1"]) == 2
    assert "LOW:HIGH" in capsys.readouterr().err


STEP = "x[k+1] = x[k] - a*grad f(x[k])"


def test_of_equal_rates_the_smaller_bound_wins():
    """Every step has the exponent 1. The worst case 1/(4 a k + 2) falls as the step grows."""
    result = lyapcert.tune(STEP, "f: convex, smooth(1)", over={"a": (0.01, 1)})
    assert result.params == {"a": "1"} and 1 / 402 <= result.value_at(100) <= 1 / 200


def test_the_bound_at_a_time_may_prefer_another_point_than_the_rate():
    """The mean square is (1 - a)^(2k) plus a floor of a/(2 - a). The rate is best at a = 1, where that is 1."""
    sgd = "x[k+1] = x[k] - a*(grad f(x[k]) + e[k])", "f: strongly_convex(1), smooth(1); e: noise(1)", None, "|x - x*|^2"
    box = {"a": (0.01, 1)}
    assert lyapcert.tune(*sgd, over=box).params == {"a": "1"}
    assert lyapcert.tune(*sgd, over=box, objective="floor").noise_floor == pytest.approx(1 / 199)
    steps = [n / 1000 for n in range(10, 1000)]
    least = min((1 - a) ** 40 + a / (2 - a) * (1 - (1 - a) ** 40) for a in steps)
    assert least <= lyapcert.tune(*sgd, over=box, objective=20).value_at(20) <= 1.03 * least


@pytest.mark.parametrize(
    ("objective", "words"),
    [("speed", "no objective"), (-1, "no objective"), (True, "no objective"), ("floor", "no noise")],
)
def test_an_objective_that_makes_no_sense_is_refused(objective, words):
    with pytest.raises(lyapcert.ProblemError, match=words):
        lyapcert.tune(STEP, "f: strongly_convex(1), smooth(2)", over={"a": (0.1, 1)}, objective=objective)
