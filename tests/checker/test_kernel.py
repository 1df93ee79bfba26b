"""Certificates written from the textbook proofs: each is accepted, and refused just across every line."""

import copy
import json
import random
import re
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from concrete import value
from scipy.linalg import expm

from lyapcert import CertificateError, check
from lyapcert.checker.kernel import Theorem
from lyapcert.exact.scalars import to_float
from lyapcert.report.bounds import bound_value

HAIR = "1/10^30"
F, E2 = "f(x) - f*", "|x - x*|^2"
FROM_X, FROM_STAR = "convexity of f at x* from x", "convexity of f at x from x*"


def certificate(dynamics, assume, decay, rate, lyapunov, decrease, lower_bound=None, problem=None, **more):
    return {
        "format": "lyapcert/1",
        "problem": {"dynamics": dynamics, "assume": assume, **(problem or {})},
        **{"decay": decay, "rate": rate, "lyapunov": lyapunov, "decrease": decrease, "lower_bound": lower_bound or {}},
        **more,
    }


POLYAK = certificate(
    "x'' + b*x' + grad f(x) = 0",
    "f: strongly_convex(mu)",
    "exponential",
    "4/3",
    {F: "1", E2: "4/9", "<x - x*, x'>": "4/3", "|x'|^2": "1/2"},
    {f"strong {FROM_X}": "4/3"},
    {f"strong {FROM_STAR}": "8/9"},
    {"params": {"b": "2", "mu": "1"}},
    weight="1/9",
    contraction="4/3",
)
CONVEX = certificate("x' = -grad f(x)", "f: convex", "polynomial", "1", {F: "t", E2: "1/2"}, {FROM_X: "1"}, weight="t")
DESCENT = certificate(
    "x[k+1] = x[k] - b*grad f(x[k])",
    "f: strongly_convex(mu), smooth(10)",
    "geometric",
    "19/100",
    {"|x[k] - x*|^2": "1"},
    {"interpolation of f at x* from x[k]": "9/50", "interpolation of f at x[k] from x*": "9/50"},
    problem={"params": {"b": "1/10", "mu": "1"}, "measure": "|x[k] - x*|^2"},
    contraction="19/100",
)
NOISY = certificate(
    "dx = -b*grad f(x)*dt + S*dB",
    "f: strongly_convex(mu); S: noise(1)",
    "exponential",
    "2",
    {E2: "1"},
    {f"strong {FROM_X}": "2", f"strong {FROM_STAR}": "2", "variance of S*dB": "1"},
    problem={"params": {"b": "1", "mu": "1"}, "measure": E2},
    contraction="2",
    noise="1",
    offset="1/2",
)
LOGARITHMIC = certificate(
    "dx = -grad f(x)*dt/(t + 1) + S*dB/(t + 1)",
    "f: strongly_convex(1/2); S: noise(1)",
    "polynomial",
    "1",
    {E2: "1"},
    {f"strong {FROM_X}": "2/(t + 1)", f"strong {FROM_STAR}": "2/(t + 1)", "variance of S*dB": "1/(t + 1)^2"},
    problem={"measure": E2},
    shift="1",
    contraction="1/(t + 1)",
    noise="1/(t + 1)^2",
    logarithm="1",
)
STRETCHED = certificate(
    "x' = -grad f(x)/sqrt(t)",
    "f: pl(1)",
    "stretched",
    "4",
    {F: "1"},
    {"Polyak-Lojasiewicz of f at x": "1/sqrt(t)"},
    stretch="1/2",
    contraction="2/sqrt(t)",
)
VALID = [POLYAK, CONVEX, DESCENT, NOISY, LOGARITHMIC, STRETCHED]


def altered(original, **changes):
    changed = copy.deepcopy(original)
    for key, new in changes.items():
        (changed["problem"] if key in ("dynamics", "assume", "params", "measure", "for_all") else changed)[key] = new
    return changed


@pytest.mark.parametrize("valid", VALID)
def test_the_rate_is_the_line(valid):
    assert check(valid).claim.decay == valid["decay"]
    with pytest.raises(CertificateError, match="slower than the rate|start \\+ shift"):
        check(altered(valid, rate=f"{valid['rate']} + {HAIR}"))


@pytest.mark.parametrize("valid", VALID)
def test_every_multiplier_counts(valid):
    for part in ("lyapunov", "lower_bound", "decrease"):
        for name, number in valid[part].items():
            with pytest.raises(CertificateError):
                check(altered(valid, **{part: {**valid[part], name: f"({number})*(1 - {HAIR})"}}))


def test_floors():
    assert [str(check(valid).floor) for valid in (NOISY, LOGARITHMIC)] == ["1/2", "0"]


@pytest.mark.parametrize(
    ("valid", "changes", "words"),
    [
        (POLYAK, {"weight": "1"}, "lower bound"),
        (POLYAK, {"weight": "0"}, "weight"),
        (POLYAK, {"rate": f"4/3 + {HAIR}", "contraction": f"4/3 + {HAIR}"}, "decrease"),
        (POLYAK, {"params": {"b": "2", "mu": f"1 - {HAIR}"}}, "sum of squares"),
        (POLYAK, {"params": {"b": f"2 - {HAIR}", "mu": "1"}}, "decrease"),
        (POLYAK, {"assume": "f: pl(mu)"}, "has no 'strong convexity"),
        (POLYAK, {"decay": "geometric"}, "no geometric"),
        (POLYAK, {"decay": "finite_time", "rate": "0"}, "power"),
        (POLYAK, {"weight": "1/(9*(t + 1))"}, "vanishing weight"),
        (POLYAK, {"for_all": "0 < mu < 1", "params": {"b": "2"}}, "range|pieces"),
        (CONVEX, {"lyapunov": {F: "2*t", E2: "1/2"}, "decrease": {FROM_X: "2"}, "weight": "2*t"}, "decrease"),
        (CONVEX, {"decay": "exponential"}, "slower"),
        (CONVEX, {"start": "-1"}, "start"),
        (CONVEX, {"dynamics": "x' = -sqrt(t - 5)^2/(t - 5)*grad f(x)"}, "singular"),
        (CONVEX, {"dynamics": "(t - 5)*x' = -(t - 5)*grad f(x)"}, "singular"),
        (CONVEX, {"measure": "(t - 5)/(t - 5)*(f(x) - f*)"}, "singular"),
        (CONVEX, {"offset": "-1/t"}, "not finite"),
        (DESCENT, {"dynamics": "x[k+1] = x[k] - k/k*b*grad f(x[k])"}, "singular"),
        (DESCENT, {"start": "1/2"}, "whole number"),
        (DESCENT, {"contraction": "2"}, "at most V"),
        (DESCENT, {"assume": "f: strongly_convex(mu), smooth(20)"}, "decrease"),
        (NOISY, {"offset": f"1/2 - {HAIR}"}, "absorb"),
        (NOISY, {"noise": f"1 - {HAIR}"}, "decrease"),
        (NOISY, {"offset": "1/2 + 1/(t + 1)"}, "more slowly"),
        (NOISY, {"offset": "1/2 + t"}, "more slowly"),
        (NOISY, {"assume": f"f: strongly_convex(mu); S: noise(1 + {HAIR})"}, "decrease"),
        (LOGARITHMIC, {"logarithm": f"1 - {HAIR}"}, "absorb"),
        (LOGARITHMIC, {"shift": "1/2"}, "slower"),
        (STRETCHED, {"stretch": "0.501"}, "slower"),
    ],
)
def test_alterations(valid, changes, words):
    with pytest.raises(CertificateError, match=words):
        check(altered(valid, **changes))


def test_a_negative_multiplier_that_would_complete_the_proof():
    twice = altered(POLYAK, assume="f: strongly_convex(mu), pl(1), pl(1)")
    name = "Polyak-Lojasiewicz of f at x"
    with pytest.raises(CertificateError, match="negative"):
        check(altered(twice, decrease={**POLYAK["decrease"], name: "1", f"{name} again": "-1"}))


def test_a_later_start_avoids_a_singularity():
    assert check(altered(CONVEX, dynamics="(t - 5)*x' = -(t - 5)*grad f(x)", start="5")).claim.start == 5


@pytest.mark.parametrize(("step", "noise"), [("1/t^2", "1"), ("1", "1/sqrt(t)")])
def test_no_theorem_starts_where_no_solution_can(step, noise):
    dynamics = f"dx = -{step}*grad f(x)*dt + {noise}*S*dB"
    decrease = {FROM_X: f"2*{step}", FROM_STAR: f"2*{step}", "variance of S*dB": f"({noise})^2"}
    proof = certificate(dynamics, "f: convex; S: noise(1)", None, "0", {E2: "1"}, decrease, problem={"measure": E2})
    proof |= {"noise": f"({noise})^2", "offset": "t"}
    assert check(altered(proof, start="1")).claim.start == 1
    with pytest.raises(CertificateError, match="too singular"):
        check(proof)


def test_memory_delays_the_start():
    remembering = copy.deepcopy(DESCENT)
    remembering["problem"]["memory"] = 1
    remembering["lyapunov"] = {
        "|x[k-1] - x*|^2": "1",
        "<x[k-1] - x*, grad f(x[k-1])>": "-1/5",
        "|grad f(x[k-1])|^2": "1/100",
    }
    assert check(altered(remembering, start="1")).claim.start == 1
    with pytest.raises(CertificateError, match="at least 1"):
        check(remembering)


def test_only_the_checker_makes_a_theorem():
    theorem = check(POLYAK)
    with pytest.raises(TypeError):
        Theorem(theorem.system, theorem.proof, theorem.claim, None, {}, object())


def test_files(tmp_path):
    path, text = tmp_path / "proof.json", json.dumps(POLYAK)
    path.write_text(text)
    assert str(check(path).claim.rate) == "4/3"
    damaged = [text[:length] for length in range(0, len(text), 7)]
    damaged += [text[:-1] + ', "rate": "4/3"}', text.replace('"1/9"', "NaN"), "[" * 10**5, text + " " * 2_000_000]
    damaged += [text.replace("lyapcert/1", "lyapcert/2"), text.replace('"1/9"', "0.1"), text.replace("weight", "w")]
    for content in damaged:
        path.write_text(content)
        with pytest.raises(CertificateError):
            check(path)
    with pytest.raises(CertificateError, match="cannot read"):
        check(tmp_path / "missing.json")


def worst_ratio(theorem):
    """The measure over its bound on quadratics, which are solved in closed form."""
    system, start = theorem.system, to_float(theorem.claim.start)
    params = theorem.certificate["problem"]["params"]
    b, mu = (float(Fraction(params[name])) for name in ("b", "mu"))
    dynamics, ratios = theorem.certificate["problem"]["dynamics"], []
    for c in (mu, 10.0):
        for v in (0.0, -4 / 3, 2.0):
            names = {"f": lambda x, c=c: c * x**2 / 2, "grad_f": lambda x, c=c: c * x, "f_star": 0, "x_star": 0}
            names |= {"x": [1.0, 1 - b * c] if "[k]" in dynamics else 1.0, "x_1": v, "k": 0}
            first = value(system, theorem.proof.lyapunov, names, start)
            for t in (1, 2, 5, 20):
                if dynamics == POLYAK["problem"]["dynamics"]:
                    truth = c / 2 * (expm(t * np.array([[0, 1], [-c, -b]])) @ [1, v])[0] ** 2
                elif dynamics == DESCENT["problem"]["dynamics"]:
                    truth = (1 - b * c) ** (2 * t)
                else:
                    truth = np.exp(-2 * b * c * t) - np.expm1(-2 * b * c * t) / (2 * b * c)
                ratios.append(truth / bound_value(theorem, first, start + t))
    return max(ratios)


def nudged(original, rng):
    """Numbers change, often several together so that the proof stays consistent."""
    changed, factor = copy.deepcopy(original), Fraction(rng.choice([-1, 1, 5, 9, 11, 15, 20]), 10)
    changed = {"weight": "1", "offset": "0", **changed}
    groups = [["rate"], ["rate", "contraction"], ["weight"], ["offset"], ["noise", "offset"], ["decrease"]]
    groups += [["lyapunov", "lower_bound", "decrease", "noise", "offset"], ["lyapunov", "lower_bound", "decrease"]]
    for key in rng.choice(groups):
        if isinstance(old := changed.get(key, "0"), str):
            changed[key] = str(Fraction(old) * factor)
        else:
            changed[key] = {name: str(Fraction(number) * factor) for name, number in old.items()}
    if rng.random() < 0.3:
        name, params = rng.choice(["b", "mu"]), changed["problem"]["params"]
        params[name] = str(Fraction(params[name]) * Fraction(rng.choice([5, 9, 11, 20]), 10))
    if rng.random() < 0.3:
        changed |= {"decay": rng.choice(["polynomial", "stretched", None]), "shift": "9", "start": rng.choice("03")}
    return changed


@pytest.mark.parametrize("valid", [POLYAK, DESCENT, NOISY])
def test_fuzzed_numbers_give_true_theorems_or_none(valid):
    rng, accepted = random.Random(0), 0
    for _ in range(300):
        try:
            theorem = check(nudged(valid, rng))
        except CertificateError:
            continue
        accepted += 1
        assert 0 <= worst_ratio(theorem) <= 1 + 1e-9, theorem.certificate
    assert 20 < accepted < 200


ODD_VALUES = [None, True, 3, 0.5, [], {}, ["1"], {"1": None}, "", "inf", "0", "-1", "t", "k", "1/0", "0^0", "1/t", "x"]
ODD_VALUES += ["sqrt(-1)", "sqrt(2)", "t^t", "2^t", "t^sqrt(2)", "min(t, 1)", "root(1, 0, 1, 0)", "10^900", "(t-1)^0.5"]
ODD_WORDS = ["x", "x*", "x'", "x''", "x[k-1]", "x[k+2]", "f(x)", "f*", "grad f(x)", "hess f(x)*x", "prox(f, x)", "dB"]
ODD_WORDS += ["dt", "t", "k", "0", "inf", "*", "/", "-", "^", "dist(x, argmin f)^2", "e[k]", "S", "y", ";", ""]


@pytest.mark.parametrize("valid", VALID)
def test_fuzzed_shapes_raise_nothing_else(valid):
    rng, refused = random.Random(1), 0
    keys = [*valid, "start", "shift", "stretch", "offset", "logarithm", "power", "root", "progress", "slope", "powers"]
    for _ in range(400):
        changed = copy.deepcopy(valid)
        problem = changed["problem"]
        if rng.random() < 0.5:
            target = rng.choice([changed, changed, problem, changed["lyapunov"], changed["decrease"]])
            target[rng.choice(keys if target is changed else list(target))] = rng.choice(ODD_VALUES)
        else:
            key = rng.choice(["dynamics", "dynamics", "assume", "measure", "lyapunov"])
            words = re.findall(r"\w+|\W", problem.get(key, "f(x) - f* + |x - x*|^2"))
            words[rng.randrange(len(words))] = rng.choice(ODD_WORDS)
            problem[key] = "".join(words)
        try:
            check(changed)
        except CertificateError:
            refused += 1
    assert refused > 300


def chain(first, step, length):
    params = {f"a{n + 1}": step.format(f"a{n}") for n in range(length)}
    return {"params": {"a0": first, **params, "b": f"a{length}", "mu": "1"}}


def crowded(entry):
    """A dense V on thirty states."""
    states, rng = [f"x{n}" for n in range(30)], random.Random(0)
    equations = [f"{a}' = {b} - {a}" for a, b in zip(states, states[1:], strict=False)] + ["x29' = -grad f(x0)"]
    rows = [f"{state} - {state}*" for state in states]
    lyapunov = {f"<{a}, {b}>": entry(rng) for n, a in enumerate(rows) for b in rows[n + 1 :]}
    lyapunov |= {f"|{row}|^2": "5" for row in rows}
    return certificate(
        "; ".join(equations), "f: convex", None, "0", lyapunov, {}, problem={"measure": f"|{rows[0]}|^2"}
    )


def with_memory(dynamics):
    return certificate(dynamics, "f: smooth(1)", None, "0", {}, {}, problem={"memory": 20})


HOSTILE = {
    "repeated squares": lambda: altered(DESCENT, **chain("3", "{0}*{0}", 60)),
    "deep parameters": lambda: altered(DESCENT, **chain("3", "(1 - " * 10 + "{0}" + ")" * 10, 150)),
    "a tower": lambda: altered(POLYAK, rate="9^9^9^9"),
    "a long product": lambda: altered(POLYAK, noise="*".join(["3^30000"] * 2000)),
    "many poles": lambda: altered(POLYAK, noise="+".join(f"1/(t + {n}.12345678901234567)" for n in range(500))),
    "nested gradients": lambda: altered(CONVEX, dynamics="x' = -" + "grad f(x + " * 20 + "grad f(x)" + ")" * 20),
    "long memory": lambda: with_memory("x[k+1] = x[k] - grad f(x[k] - grad f(x[k])/7)/9 + (x[k] - x[k-1])/3"),
    "long numbers": lambda: crowded(lambda rng: f"1/1000 + 1/{rng.getrandbits(2000)}"),
    "many roots": lambda: crowded(lambda rng: f"(sqrt({rng.choice([2, 3, 5, 7, 11])}) + 1/{rng.randint(1, 99)})/999"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_sizes_meet_a_limit(name):
    with pytest.raises(CertificateError, match="too large|too deeply"):
        check(HOSTILE[name]())


def test_a_refusal_takes_little_memory():
    tracemalloc.start()
    try:
        with pytest.raises(CertificateError, match="too large"):
            check(HOSTILE["a long product"]())
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
