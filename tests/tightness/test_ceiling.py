"""Ceilings against known best rates, and altered certificates against the checker."""

import json
import math
import random

import pytest
from flint import fmpq

import lyapcert
from lyapcert.certificate import check_ceiling
from lyapcert.checker.ceiling import Ceiling
from lyapcert.errors import CertificateError
from lyapcert.exact.scalars import to_float
from lyapcert.language import read_problem
from lyapcert.model.system import system_of
from lyapcert.sdp.backends import backend
from lyapcert.search.driver import search
from lyapcert.studies.simulate.slow_solutions import slow_solution
from lyapcert.tightness.ceiling.search import ceiling, no_certificate

CLARABEL = backend("clarabel")
FLOW, POLYAK = "x' = -grad f(x)", "x'' + 2*x' + grad f(x) = 0"
MOMENTUM = "x[k+1] = x[k] + b*(x[k] - x[k-1]) - a*grad f(x[k] + c*(x[k] - x[k-1]))"
SPLITTING = "u[k] = resolvent(B, x[k]); w[k] = resolvent(A, 2*u[k] - x[k]); x[k+1] = x[k] + w[k] - u[k]"


def system(dynamics, assume, **more):
    return system_of(read_problem(dynamics=dynamics, assume=assume, **more))


def ceiling_of(*problem, **more):
    found = system(*problem, **more)
    return ceiling(found, CLARABEL, search(found, CLARABEL).theorem)


@pytest.mark.parametrize(
    ("dynamics", "assume", "more", "best"),
    [
        (FLOW, "f: pl(3)", {}, 6),
        (POLYAK, "f: strongly_convex(1)", {}, 4 / 3),
        (POLYAK, "f: strongly_convex(1)", {"psd": True}, 1),
        ("x'' + 2e-6*x' + grad f(x) = 0", "f: strongly_convex(1e-12)", {}, 4e-6 / 3),
        ("x'' + 2e6*x' + grad f(x) = 0", "f: strongly_convex(1e12)", {}, 4e6 / 3),
        ("x'' + 5.89e5*x' + grad f(x + 7.84e-7*x') = 0", "f: strongly_convex(1e12)", {}, 1e6 / 0.784),
        ("x'' + 3*x' + grad f(x) = 0", "f: strongly_convex(1)", {}, 3 - math.sqrt(5)),
        ("x[k+1] = x[k] - A(x[k])/1e4", "A: strongly_monotone(1), lipschitz(100)", {}, 1e-4),
        ("x[k+1] = x[k] - grad f(x[k])/10", "f: strongly_convex(1), smooth(10)", {"memory": 2}, 0.19),
        (SPLITTING, "A: monotone, lipschitz(1); B: strongly_monotone(1)", {}, (5 - math.sqrt(5)) / 8),
        ("dx = -grad f(x)*dt + S*dB", "f: strongly_convex(1); S: noise(1)", {"measure": "|x - x*|^2"}, 2),
        (FLOW, "f: convex", {}, 1),
        ("x'' + 2/t*x' + grad f(x) = 0", "f: convex", {}, 4 / 3),
        ("x'' + 3/t*x' + grad f(x) = 0", "f: convex", {}, 2),
        ("x[k+1] = x[k] - grad f(x[k])", "f: convex, smooth(1)", {}, 1),
        ("x' = -grad f(x)/sqrt(t)", "f: strongly_convex(1)", {}, 4),
    ],
)
def test_the_ceiling_is_the_best_rate(dynamics, assume, more, best):
    found = ceiling_of(dynamics, assume, **more)
    assert best * (1 - 1e-12) <= to_float(found.rate) <= best * (1 + 1e-6)
    assert lyapcert.check(json.loads(json.dumps(found.certificate))).rate == found.rate


def test_a_ceiling_is_found_without_the_best_theorem():
    polyak = system(POLYAK, "f: strongly_convex(1)")
    for theorem in (None, search(polyak, CLARABEL, fmpq(1, 2)).theorem):
        assert 4 / 3 <= to_float(ceiling(polyak, CLARABEL, theorem).rate) <= 4 / 3 + 1e-6


@pytest.mark.parametrize(
    ("dynamics", "assume", "more"),
    [
        ("x'' + grad f(x) = 0", "f: strongly_convex(1)", {}),
        ("x' = grad f(x)", "f: strongly_convex(1)", {}),
        ("x''' + 3*x'' + 3*x' + grad f(x) = 0", "f: strongly_convex(1), smooth(10)", {}),
        (FLOW, "f: smooth(1)", {}),
        (FLOW, "f: convex", {"measure": "|x - x*|^2"}),
        ("x' = -A(x)", "A: monotone, lipschitz(1)", {"measure": "|A(x)|^2"}),
        ("x[k+1] = x[k] - grad f(x[k])/5", "f: strongly_convex(1), smooth(10)", {}),
        (MOMENTUM, "f: strongly_convex(1), smooth(25)", {"params": {"a": "1/9", "b": "4/9", "c": 0}}),
        ("x' = -grad f(x)/(t+1)^2", "f: strongly_convex(1)", {}),
        (POLYAK, "f: strongly_convex(1)", {"lyapunov": "f(x) - f* + |x'|^2"}),
    ],
)
def test_no_certificate(dynamics, assume, more):
    assert no_certificate(system(dynamics, assume, **more), CLARABEL).rate == 0


@pytest.mark.parametrize(
    ("dynamics", "assume"),
    [
        (FLOW, "f: convex"),
        (FLOW, "f: lojasiewicz(1, 3/4)"),
        ("x'' + 0.1/t*x' + grad f(x) = 0", "f: convex"),
        ("x'' + 1e-9*x' + grad f(x) = 0", "f: strongly_convex(1)"),
        ("dx = -grad f(x)*dt + S*dB", "f: convex, smooth(1); S: noise(1)"),
    ],
)
def test_a_slow_decay_is_not_ruled_out(dynamics, assume):
    assert no_certificate(system(dynamics, assume), CLARABEL) is None


def by_hand(**changes):
    """The gradient flow on x^2/2."""
    slow = {"|x - x*|^2": "2", "<x - x*, grad f(x)>": "2", "|grad f(x)|^2": "2", "f(x) - f*": "1"}
    problem = {"dynamics": FLOW, "assume": "f: strongly_convex(1)"}
    head = {"format": "lyapcert/1", "kind": "ceiling", "problem": problem, "decay": "exponential", "stretch": "1"}
    return {**head, "rate": "2", "slow": slow, "rest": {}, "classical": {}, **changes}


def test_a_ceiling_names_its_family_and_facts():
    found = check_ceiling(by_hand())
    assert found.rate == 2 and "f(x) - f*" in found.family and "strong convexity" in str(found)
    with pytest.raises(TypeError):
        Ceiling(found.system, "exponential", fmpq(1), fmpq(1), {}, object())


SLOW = by_hand()["slow"]
ALL_NEGATIVE = {name: f"-{value}" for name, value in SLOW.items()}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"rate": "2 - 1e-30"}, "does not move"),
        ({"rate": "-1"}, ">= 0"),
        ({"decay": "polynomial"}, "does not move"),
        ({"decay": "geometric"}, "one of"),
        ({"stretch": "1/2"}, "stretch"),
        ({"slow": {}}, "vanishes"),
        ({"slow": {**SLOW, "f(x) - f*": "1.1"}}, "does not hold"),
        ({"slow": {**SLOW, "|grad f(x)|^2": "1"}}, "any vectors"),
        ({"slow": {**SLOW, "1": "1"}}, "has no"),
        ({"rate": "1", "rest": ALL_NEGATIVE}, "rest"),
        ({"rate": "1", "classical": ALL_NEGATIVE}, "classical"),
        ({"problem": {"dynamics": FLOW, "assume": "f: strongly_convex(1.001)"}}, "does not hold"),
        ({"problem": {"dynamics": FLOW, "assume": "f: lojasiewicz(1, 1/4)"}}, "Lojasiewicz"),
        ({"slow": {name: f"{value}/t" for name, value in SLOW.items()}, "decay": "polynomial"}, "vanishes"),
        ({"rest": []}, "not an object"),
        ({"rate": 2}, "exact text"),
        ({"proof": {}}, "has no"),
    ],
)
def test_an_altered_ceiling_is_refused(changes, reason):
    with pytest.raises(CertificateError, match=reason):
        check_ceiling(by_hand(**changes))


def test_the_classical_ceiling_does_not_bind_the_whole_family():
    certificate = ceiling_of(POLYAK, "f: strongly_convex(1)", psd=True).certificate
    problem = {key: value for key, value in certificate["problem"].items() if key != "psd"}
    with pytest.raises(CertificateError, match="classical"):
        check_ceiling({**certificate, "problem": problem})


def test_a_row_is_exempt_only_while_no_fact_bounds_it():
    certificate = ceiling_of(POLYAK, "f: strongly_convex(1)").certificate
    problem = {**certificate["problem"], "assume": "f: strongly_convex(1), pl(1), smooth(1e9)"}
    with pytest.raises(CertificateError):
        check_ceiling({**certificate, "problem": problem})


def random_problem(draw):
    mu, ratio = draw.choice(["1e-12", "1", "1e12"]), draw.choice([2, 10, 100])
    smooth = f"{draw.choice(['strongly_convex', 'pl', 'restricted_secant'])}(mu), smooth({ratio}*mu)"
    values = {"mu": mu, **{name: round(draw.uniform(0.1, 0.9), 2) for name in "pqr"}}
    dynamics, assume, names = draw.choice(
        [
            ("x'' + 4*p*sqrt(mu)*x' + grad f(x + q/sqrt(mu)*x') = 0", f"f: {smooth}", "pq"),
            ("x'' + 4*p*sqrt(mu)*x' + grad f(x) = 0", "f: strongly_convex(mu)", "p"),
            (
                MOMENTUM.replace("a*", f"2*p/({ratio}*mu)*").replace("b*", "q*").replace("c*", "r*"),
                f"f: {smooth}",
                "pqr",
            ),
            (f"x[k+1] = x[k] - p/({ratio}^2*mu)*A(x[k])", f"A: strongly_monotone(mu), lipschitz({ratio}*mu)", "p"),
        ]
    )
    return system(dynamics, assume, params={name: values[name] for name in ("mu", *names)})


@pytest.mark.parametrize("seed", range(30))
def test_no_theorem_beats_a_ceiling_or_a_limit(seed):
    problem = random_problem(random.Random(seed))
    theorem = search(problem, CLARABEL).theorem
    above = ceiling(problem, CLARABEL, theorem)
    if theorem is None:
        assert above.rate == 0
    else:
        rate = to_float(theorem.claim.rate)
        assert theorem.claim.rate <= above.rate and to_float(above.rate) <= rate * (1 + 1e-4)
        assert rate <= slow_solution(problem, theorem.claim.decay).rate


def test_a_stretched_ceiling_names_its_stretch():
    """exp(-4 sqrt(t)) is the truth, and it falls faster than exp(-5 t^(1/4))."""
    result = lyapcert.certify("x' = -grad f(x)/sqrt(t)", assume="f: pl(1)")
    changes = {"rate": "5", "stretch": "1/4", "start": "1", "shift": "0"}
    slower = lyapcert.check({**result.first_theorem.certificate, **changes})
    assert slower.claim.rate > result.ceiling_proof.rate == 4
    assert "than 4 at the stretch 1/2" in str(result.ceiling_proof)


def test_an_irrational_lojasiewicz_exponent_is_not_refuted():
    assert lyapcert.certify("x' = -grad f(x)", assume="f: lojasiewicz(1, 1/sqrt(2))").status == "undecided"
