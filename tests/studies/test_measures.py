"""Default measures against textbook rates, and the nearby questions of a problem without a theorem."""

import pytest

import lyapcert

COMPOSITE = "f: convex, smooth(1); g: convex"
SPLITTING = "y[k] = prox(f, x[k]); z[k] = prox(g, 2*y[k] - x[k]); x[k+1] = x[k] + z[k] - y[k]"
PROXIMAL_GRADIENT = "x[k+1] = prox(a*g, x[k] - a*grad f(x[k]))"
GAP = "f(x[k]) + g(x[k]) - f* - g*"


def measure_of(result):
    return result.certificate["problem"].get("measure")


@pytest.mark.parametrize(
    ("dynamics", "assume", "measure", "rate"),
    [
        ("x[k+1] = prox(g, x[k] - grad f(x[k]))", COMPOSITE, GAP, 1),
        ("x[k+1] = prox(2*g, x[k] - grad f(x[k]))", COMPOSITE, "f(x[k]) + 2*g(x[k]) - f* - 2*g*", 1),
        ("x' = -grad f(x) - grad g(x)", "f: convex; g: convex", "f(x) + g(x) - f* - g*", 1),
        (SPLITTING, "f: convex; g: convex", "|x[k+1] - x[k]|^2", 1),
        ("x[k+1] = x[k] - A(x[k])", "A: cocoercive(1)", "|A(x[k])|^2", 1),
        ("x[k+1] = resolvent(A, x[k])", "A: monotone", "|x[k+1] - x[k]|^2", 1),
        ("x[k+1] = resolvent((k+1)*A, x[k])", "A: monotone", "|(x[k+1] - x[k])/(k + 1)|^2", 3),
    ],
)
def test_without_a_unique_solution_the_default_measure_has_a_rate(dynamics, assume, measure, rate):
    result = lyapcert.certify(dynamics, assume)
    assert (measure_of(result), result.decay, result.rate) == (measure, "polynomial", rate)
    assert measure in lyapcert.simulate(dynamics, assume, bound=False, until=1).measure_text


def test_the_distance_stays_wherever_an_assumption_may_give_it_a_rate():
    own = lyapcert.define_class("own", ["<A(x), x - x*> >= m*|x - x*|^2"], parameters=["m"], of="operator")
    for assume, classes in (("A: strongly_monotone(1)", None), ("A: own(1)", own)):
        result = lyapcert.certify("x' = -A(x)", assume, classes=classes)
        assert measure_of(result) is None and result.rate == 2


def test_ranges_sweeps_and_tuning_have_the_same_default():
    assert measure_of(lyapcert.certify(PROXIMAL_GRADIENT, COMPOSITE, for_all="0 < a <= 1")) == GAP
    assert [point.rate for point in lyapcert.sweep(PROXIMAL_GRADIENT, COMPOSITE, over={"a": [0.5, 1]})] == [1, 1]


@pytest.mark.parametrize(
    ("dynamics", "assume", "more", "change", "changed"),
    [
        ("x' = -grad f(x)", "f: convex", {"measure": "|x - x*|^2"}, "the measure f(x) - f*", {"measure": "f(x) - f*"}),
        ("x[k+1] = x[k] - grad f(x[k])", "f: convex", {}, "f: smooth(1)", {"assume": "f: convex, smooth(1)"}),
        ("x[k+1] = x[k] - grad f(x[k])", "f: pl(1), smooth(3)", {}, "(3/2)", {"assume": "f: pl(1), smooth(3/2)"}),
        ("x' = -grad f(x)", "f: pl(1)", {"rate": 3}, "the rate left out", {"rate": None}),
    ],
)
def test_a_result_without_a_theorem_names_a_question_that_has_one(dynamics, assume, more, change, changed):
    result = lyapcert.certify(dynamics, assume, **more)
    result.to_dict()
    assert result.rate is None and "nearby" not in vars(result)
    other = lyapcert.certify(**{"dynamics": dynamics, "assume": assume, **more, **changed})
    assert f"{change}: {other.decay} rate {other.rate_exact}." in " ".join(str(result).split())


def test_nothing_is_named_that_has_no_theorem():
    result = lyapcert.certify("x'' + grad f(x) = 0", "f: convex")
    assert result.nearby == [] and "For a theorem, try" in str(result)
