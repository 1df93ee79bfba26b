"""certify and its result, as a Python caller meets them."""

import json
import math
import os
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy

import lyapcert
from lyapcert import ProblemError, certify
from lyapcert.language import read_problem, write_problem
from lyapcert.model.system import System
from lyapcert.report.result import Result

FLOW = "x' = -grad f(x)"
FILE = """dynamics = "x'' + b*x' + grad f(x) = 0"
assume = "f: strongly_convex(mu)"

[params]
b = 1.5
mu = 1
"""


def written(tmp_path, content, name="problem.toml"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_the_first_theorem_is_printed_whole():
    text = str(certify("x'' + 2*sqrt(mu)*x' + grad f(x) = 0", assume="f: strongly_convex(mu)", params={"mu": 1}))
    assert text.startswith("Certified: exponential rate 4/3\n")
    for part in (
        "x'' + 2*sqrt(mu)*x' + grad f(x) = 0",
        "mu = 1",
        "1-strongly convex",
        "f(x(t)) - f* <= 9 exp(-4t/3) V(0)   for t >= 0",
        "V = f(x) - f* + 4/9 |x - x*|^2 + 4/3 <x - x*, x'> + 1/2 |x'|^2.",
    ):
        assert part in text
    assert text.endswith("Checked in exact arithmetic.")


def test_nesterovs_theorem_reads_like_the_textbook():
    text = str(certify("nesterov"))
    assert "f(x(t)) - f* <= 2 |x(0) - x*|^2/t^2   for t > 0" in text
    assert "V = t^2 (f(x) - f*) + 2 |x - x* + t/2*x'|^2." in text


def test_the_start_and_what_cannot_bind_are_shown():
    text = str(certify(FLOW + "; x(0) = 1, t > 0", "f: strongly_convex(1)"))
    assert "The start is x(0) = 1" in text and re.search(r"Unused.*t > 0", text)


def test_long_fractions_are_rounded_the_safe_way_and_say_so():
    result = certify("gradient-flow", params={"mu": "1000000007/3000000000"})
    assert str(result).startswith("Certified: exponential rate 0.666666\n")
    assert "exp(-0.666666 t)" in result.bound
    assert "The certificate has the exact ones" in " ".join(str(result).split())
    assert Fraction(result.rate) <= Fraction(result.rate_exact) == Fraction(1000000007, 1500000000)


def test_the_dictionary_is_json_and_agrees_with_the_attributes():
    result = certify("sde-constant-step")
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert found == {key: getattr(result, key) for key in found}
    assert (found["status"], found["rate"], found["noise_floor"], found["logarithm"]) == ("certified", 2, 0.5, False)
    assert found["params"] == {"h": "1", "mu": "1", "s2": "1"}
    assert {"decay", "rate_exact", "lyapunov", "bound", "ceiling", "limit", "tight", "certificate"} <= found.keys()
    assert certify("sde-polyak-ruppert").logarithm


def test_changing_the_dictionary_leaves_the_result_alone():
    result = certify("polyak")
    result.certificate["lyapunov"].clear()
    assert lyapcert.check(result.certificate).claim.decay == "exponential"


def test_the_ceiling_and_the_limit_wait_to_be_asked():
    result = certify("polyak", psd=True)
    assert result.status == "certified" and "ceiling" not in str(result)
    assert not {"ceiling_proof", "slow_function"} & vars(result).keys()
    assert (result.ceiling, result.limit, result.tight) == (pytest.approx(1), pytest.approx(4 / 3, rel=1e-4), False)


def test_the_ceiling_speaks_of_the_memory_that_was_asked_for():
    assert certify("gradient-descent", memory=1).ceiling_proof.certificate["problem"]["memory"] == 1


def test_no_certificate_comes_with_its_proof(tmp_path):
    result = certify("polyak", params={"b": 0})
    assert (result.status, result.rate, result.ceiling, result.certificate) == ("no_certificate", None, 0, None)
    result.save(tmp_path / "none.json")
    assert Result.of(lyapcert.check(tmp_path / "none.json")).status == "no_certificate"


def test_a_rate_that_is_too_high_is_not_certified():
    assert certify("polyak", rate="4/3*sqrt(mu)").rate_exact == "4/3"
    result = certify("polyak", rate=1.34)
    assert result.status == "undecided"
    assert str(result).startswith("Not certified at the rate 67/50")


def test_a_wrong_function_is_told_where_it_fails():
    result = certify(FLOW, "f: convex", lyapunov="2*t*(f(x) - f*) + 1/2*|x - x*|^2", rate=1)
    assert result.status != "certified"
    assert str(result.counterexample).splitlines()[0] in str(result)


def test_a_given_function_that_was_rescaled_says_so():
    result = certify("polyak", lyapunov="18*(f(x) - f*) + 8*|x - x*|^2 + 24*<x - x*, x'> + 9*|x'|^2")
    assert ("This is the given function times" in str(result)) != result.lyapunov.startswith("18*")


@pytest.mark.parametrize("rate", [0, -1, "t", "fast", math.nan, math.inf, True, [1], "1/0"])
def test_a_rate_must_be_a_positive_number(rate):
    with pytest.raises(ProblemError, match="rate"):
        certify("polyak", rate=rate)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("polyak", {"params": {"mu": 2}}),
        ("heavy-ball", {}),
        ("triple-momentum", {"params": {"L": 10}}),
        ("nesterov", {"params": {"r": 2}}),
        ("high-resolution", {}),
        ("sde-decaying-step", {}),
        ("fast-gradient", {}),
        ("chambolle-pock", {}),
        ("malitsky-tam", {}),
        ("nesterov-constant-step", {"memory": 2}),
        ("davis-yin", {"memory": 1}),
        ("x[k+1] = prox(a*f, x[k])", {"assume": "f: convex", "params": {"a": "k + 1"}}),
    ],
)
def test_the_lyapunov_function_reads_back_as_itself(name, given):
    result = certify(name, **given)
    system = System(read_problem(**write_problem(result.system.problem), lyapunov=result.lyapunov))
    found = {result.system.name(term): value for term, value in result.theorem.proof.lyapunov.items()}
    assert {system.name(term): value for term, value in system.given.items()} == found


@pytest.mark.parametrize(("name", "params"), [("polyak", {"mu": 2}), ("nesterov", {}), ("chambolle-pock", {})])
def test_the_lyapunov_function_proves_its_rate_again(name, params):
    result = certify(name, params=params)
    assert certify(name, params=params, lyapunov=result.lyapunov, rate=result.rate_exact).rate == result.rate


def test_sympy_values():
    result = certify("polyak", params={"mu": 2})
    assert sympy.simplify(result.rate_sympy() - 4 * sympy.sqrt(2) / 3) == 0
    assert sympy.Rational(8, 9) in result.lyapunov_sympy().as_coefficients_dict().values()


def test_given_arguments_override_an_entry():
    assert certify("polyak", params={"\N{GREEK SMALL LETTER MU}": 4}).rate_exact == "8/3"
    assert certify("polyak", params={"b": 1}).rate_exact == "2/3"
    assert certify("gradient-flow", assume="f: convex").params == {}
    assert certify("sde-constant-step", assume="S: noise(3)").noise_floor == 1.5
    assert "r" not in certify("triple-momentum", params={"a": "1/L", "b": 0, "c": 0}).params
    with pytest.raises(ProblemError, match="'nu' has a value"):
        certify("polyak", params={"nu": 4})


def test_a_range_replaces_an_entrys_value():
    result = certify("polyak", for_all="mu > 0")
    assert (result.status, result.rate) == ("certified", None)
    assert result.rate_sympy().subs(next(iter(result.rate_sympy().free_symbols)), 9) == 4
    assert "for all 0 < mu" in str(result)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert "no V of this family proves" in certify("polyak", for_all="mu > 0", rate=1).tried[0]


@pytest.mark.parametrize(
    "content",
    [FILE, b"\xef\xbb\xbf" + FILE.encode(), FILE.replace("\n", "\r\n"), FILE.replace("\n", "\r"), FILE.rstrip()],
)
def test_problem_files_as_people_save_them(tmp_path, content):
    path = written(tmp_path, content)
    assert certify(path).rate_exact == certify(str(path)).rate_exact == "1"


def test_a_problem_file_keeps_every_digit(tmp_path):
    path = written(tmp_path, 'dynamics = "gradient-flow"\nparams.mu = 0.10000000000000000000001', "mu=0.1 (copy).toml")
    assert certify(str(path)).params == {"mu": "10000000000000000000001/100000000000000000000000"}


def test_the_call_overrides_a_problem_file(tmp_path):
    path = written(tmp_path, 'dynamics = "polyak"\npsd = true\nsolver = "scs"')
    assert (certify(path).solver, certify(path).rate) == ("scs", pytest.approx(1, rel=1e-3))
    assert certify(path, psd=False, solver="clarabel").rate_exact == "4/3"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no dynamics"),
        (FILE.replace("assume", "asume"), "Did you mean 'assume'"),
        (FILE + "nu = 2", "'nu' has a value"),
        (FILE.replace("1.5", "3/2"), "fractions are text"),
        (FILE.replace("1.5", "nan"), "finite"),
        (FILE.replace("1.5", "1" * 5000), "cannot read"),
        (FILE.replace("mu =", "mu\N{NO-BREAK SPACE}="), "no-break space"),
        ('dynamics = "\\dot x = -\\nabla f(x)"', "single quotes"),
        ('dynamics = "x\' = -\\nabla f(x)"', "backslash"),
        (FILE.encode("utf-16"), "UTF-8"),
        (f"```toml\n{FILE}```", "backticks"),
        ("a = " + "[" * 5000, "cannot read"),
        ("#" * 2_000_000, "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faulty_problem_files_name_the_cause(tmp_path, content, cause):
    with pytest.raises(ProblemError, match=cause):
        certify(written(tmp_path, content))


@pytest.mark.parametrize("dynamics", [None, 3, b"polyak", "", "missing.toml", "a\0.toml"])
def test_what_is_no_problem_is_refused(dynamics):
    with pytest.raises(ProblemError):
        certify(dynamics)


def test_a_class_of_ones_own_is_a_hypothesis_in_the_certificate():
    steep = lyapcert.define_class("steep", "|grad f(x)|^2 >= c*(f(x) - f*)", parameters="c")
    result = certify(FLOW, "f: steep(3)", classes=steep)
    assert result.rate_exact == "3"
    assert "3 (f(u) - f*) <= |grad f(u)|^2 for all u" in str(Result.of(lyapcert.check(result.certificate)))
    with pytest.raises(ProblemError, match="steep"):
        certify(FLOW, "f: steep(3)")


def test_an_operator_class_agrees_with_the_built_in_one():
    inequalities = ["<A(x) - A(y), x - y> >= m*|x - y|^2", "|A(x) - A(y)|^2 <= M^2*|x - y|^2"]
    sector = lyapcert.define_class("sector", inequalities, parameters=["m", "M"], of="operator")
    assert certify("forward-method", "A: sector(mu, L)", classes=[sector]).rate == pytest.approx(1 / 4)


def test_faulty_classes_are_refused():
    with pytest.raises(ProblemError, match="does not define 'c'"):
        lyapcert.define_class("steep", "|grad f(x)|^2 >= c*(f(x) - f*)")
    twins = [lyapcert.define_class("steep", f"|grad f(x)|^2 >= {c}*(f(x) - f*)") for c in (1, 2)]
    with pytest.raises(ProblemError, match="same name"):
        certify(FLOW, "f: steep", classes=twins)


def test_time_to_accuracy_from_numbers_and_from_vectors():
    nesterov = certify("nesterov")
    assert nesterov.time_to_accuracy(0.5, 50).time == pytest.approx(10)
    assert nesterov.time_to_accuracy(Decimal("0.5"), {"x(0)": np.array([4, 5]), "x*": [1, 1]}).time == pytest.approx(10)
    data = {"x": 3, "x*": 0, "x'": -1, "f(x)": 7, "f*": 2}
    first = 5 + 4 / 9 * 9 - 4 / 3 * 3 + 1 / 2
    assert certify("polyak").time_to_accuracy(1e-3, data).time == pytest.approx(3 / 4 * math.log(9 * first / 1e-3))
    assert certify("forward-method").time_to_accuracy(0.5, {"|x - x*|^2": 1}).time == 3


def test_the_value_of_a_bound():
    nesterov, late = certify("nesterov"), certify("nesterov", params={"r": 1})
    assert (nesterov.start, nesterov.bound_at(np.int64(10), {"x": [3, 4], "x*": [0, 0]})) == (0, pytest.approx(0.5))
    assert late.bound_at(late.start / 2, 1) == math.inf > late.bound_at(late.start, 1)
    with pytest.raises(ProblemError, match="the time must be a number"):
        nesterov.bound_at("10", 1)


def test_time_to_accuracy_below_the_floor_asks_for_less_noise():
    accuracy = certify("sde-constant-step").time_to_accuracy(0.05, 1)
    assert (accuracy.time, accuracy.noise_factor) == (None, pytest.approx(0.1))


@pytest.mark.parametrize("initial", [{"x": [1, 2]}, {"x": [1, 2], "x*": [0]}, {"x": "a", "x*": 0}, math.nan, "a"])
def test_faulty_initial_data_are_refused(initial):
    with pytest.raises(ProblemError, match="initial data"):
        certify("nesterov").time_to_accuracy(0.1, initial)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = written(tmp_path, "old", "proof.json")

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="proof.json"):
        patch.setattr(os, "fsync", full)
        certify("polyak").save(path)
    assert [(found.name, found.read_text()) for found in tmp_path.iterdir()] == [("proof.json", "old")]
    certify("polyak").save(path)
    assert json.loads(path.read_text())["rate"] == "4/3"


@pytest.mark.parametrize("given", [{"params": {"mu": 2}}, {"rate": "sqrt(2)"}, {"params": {"b": 0}}])
def test_results_survive_pickling(given):
    result = certify("polyak", **given)
    twin = pickle.loads(pickle.dumps(result))
    assert (str(twin), twin.to_dict()) == (str(result), result.to_dict())


def test_threads_do_not_disturb_each_other():
    def work(job):
        result = certify(job[0], params=job[1])
        return str(result), result.latex(), result.to_dict()

    jobs = [("polyak", {"mu": mu}) for mu in (2, 3, 5)] + [("nesterov", {"r": r}) for r in (1.5, 2, 3)]
    jobs += [("douglas-rachford", {"L": 10}), ("sde-decaying-step", {})]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, jobs * 2)) == list(map(work, jobs)) * 2


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("ｘ' ＝ －grad f（x）", "x' = -grad f(x)"),
        (r"\partial_t^2 x + 2\partial_t x + \nabla f(x) = 0", "x'' + 2*x' + grad f(x) = 0"),
        (r"x_{k+1} \leftarrow x_k - \nabla f(x_k)/4", "x[k+1] = x[k] - grad f(x[k])/4"),
        ("xₖ₊₁ ← xₖ − ∇f(xₖ)/4", "x[k+1] = x[k] - grad f(x[k])/4"),
    ],
)
def test_equations_as_they_are_pasted_give_the_clean_certificate(typed, clean):
    assume = "f: strongly_convex(1), smooth(4)"
    assert lyapcert.certify(typed, assume).certificate == lyapcert.certify(clean, assume).certificate


def test_a_formula_can_be_passed_back_and_a_false_one_is_named():
    """gamma is a name that SymPy has taken."""
    problem = {"dynamics": "x' = -gamma*grad f(x)", "assume": "f: strongly_convex(mu)", "for_all": "gamma > 0, mu > 0"}
    best = lyapcert.certify(**problem)
    assert lyapcert.certify(**problem, rate=best.rate_exact).rate_exact == "2*Symbol('gamma')*mu"
    refused = pickle.loads(pickle.dumps(lyapcert.certify(**problem, rate="3*gamma*mu")))
    assert str(refused).startswith("Not certified at the rate 3")
    assert "Leave out the rate" in str(refused)
