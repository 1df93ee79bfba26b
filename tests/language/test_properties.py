"""Printing and reading are inverse, reading agrees with Python's arithmetic, and no text gives a traceback."""

import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import reduce
from operator import mul

from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from language.test_spellings import ASSUMPTIONS, DYNAMICS, MEASURES, pairs

from lyapcert.errors import ProblemError
from lyapcert.language import read_problem, read_scalar, write_problem
from lyapcert.model.printing import show
from lyapcert.model.syntax import Call, Number, Operation, Symbol, Variable

PIECES = (
    *"()[]{}<>|^_*/+-=,;.:'\"\\$&\n\t 0129xyfgAStkdeBaL∇²ẋ√μ‖⟨⟩⋆₁ₖ½∈∂\u0307\x00\ud800",
    *[
        r"\frac",
        r"\dot",
        r"\sqrt",
        r"\nabla",
        r"\mathcal",
        r"\left",
        r"\text{",
        r"\quad",
        r"\begin{cases}",
        r"\bar",
        r"\over",
        r"\star",
        r"_{k+1}",
        r"[k-1]",
        r"(t)",
        r"^T",
    ],
    *[
        "grad",
        "hess",
        "prox",
        "resolvent",
        "dist",
        "argmin",
        "min",
        "inf",
        "root",
        "norm",
        "dt",
        "dB",
        "d/dt",
        "1e9",
        "x*",
        "f*",
        "dot",
        "and",
        "with",
        "convex",
        "in",
    ],
)


def operation(operator, *operands):
    return Operation(operator, operands)


def trees(clock):
    """Measures of any shape that reading can give, whether or not they make sense."""
    numbers = st.builds(lambda p, q: Number(fmpq(p, q)), st.integers(0, 12), st.integers(1, 3))
    names = st.sampled_from([Symbol("parameter", "a"), Symbol("parameter", "mu"), Symbol("clock", clock)])
    states = st.builds(Variable, st.just("state"), st.sampled_from("xv"), st.integers(-2 * (clock == "k"), 2))
    stars = st.sampled_from([Symbol("equilibrium", "v"), Symbol("optimum", "f")])

    def arithmetic(parts):
        several = st.lists(parts, min_size=2, max_size=3).map(tuple)
        fractions = st.tuples(parts, parts).filter(lambda pair: not all(isinstance(part, Number) for part in pair))
        return st.one_of(
            st.builds(Operation, st.sampled_from(["sum", "product"]), several),
            st.builds(operation, st.just("negation"), parts),
            st.builds(Operation, st.just("quotient"), fractions),
            st.builds(operation, st.just("power"), parts, scalars),
        )

    def anything(parts):
        points = st.one_of(states, st.builds(operation, st.sampled_from(["sum", "product"]), parts, stars))
        return st.one_of(
            arithmetic(parts),
            st.builds(operation, st.just("inner"), points, points),
            points.map(lambda point: operation("inner", point, point)),
            st.builds(Call, st.sampled_from(["value", "gradient", "distance"]), st.just("f"), st.tuples(points)),
            st.builds(Call, st.just("hessian"), st.just("f"), st.tuples(points, points)),
            st.builds(Call, st.just("prox"), st.just("f"), st.tuples(points, scalars)),
        )

    scalars = st.deferred(lambda: st.recursive(numbers | names, arithmetic, max_leaves=3))
    return st.recursive(numbers | names | states | stars, anything, max_leaves=8)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.one_of(st.tuples(st.just(clock), trees(clock)) for clock in "tk"))
def test_a_printed_tree_reads_back_as_itself(case):
    clock, tree = case
    dynamics = "x' = a*v; v' = -grad f(x)" if clock == "t" else "x[k+1] = a*v[k]; v[k+1] = -grad f(x[k])"
    assert read_problem(dynamics, "f: pl(mu)", for_all="0 < a < mu", measure=show(tree, clock)).measure == tree


def value(node):
    if isinstance(node, Number):
        return Fraction(str(node.value))
    first, *rest = map(value, node.operands)
    return {
        "sum": lambda: sum(rest, first),
        "product": lambda: reduce(mul, rest, first),
        "negation": lambda: -first,
        "quotient": lambda: first / rest[0],
        "power": lambda: first ** rest[0],
    }[node.operator]()


def formula(generator, depth):
    if not depth or generator.random() < 0.2:
        return generator.choice(["2", "3", "7", "0.5", "1.25"])
    left, right = formula(generator, depth - 1), formula(generator, depth - 1)
    shapes = [
        "{}+{}",
        "{} - {}",
        "{}*{}",
        "{}/{}",
        "(-{}/-({}))",
        "({})*-({})",
        "({})**2/{}",
        "(-({})**-2*{})",
        "({})/({})",
    ]
    return generator.choice(shapes).format(left, right)


def test_precedence_is_that_of_python():
    generator, compared = random.Random(1), 0
    for _ in range(500):
        text = formula(generator, 4)
        try:
            expected = eval(re.sub(r"[0-9.]+", r"Fraction('\g<0>')", text), {"Fraction": Fraction})
        except ZeroDivisionError:
            continue
        assert value(read_scalar(text, "t")) == expected, text
        compared += 1
    assert compared > 400


def samples():
    found = [
        {"dynamics": spelling, "assume": assume, "params": dict.fromkeys(names.split(), "1/2")}
        for (_, assume, names), spelling in pairs(DYNAMICS)
    ]
    flow = {"dynamics": "x'' + a*x' + grad f(x) = 0", "assume": "f: convex", "params": {"a": "3/t"}}
    found += [flow | {"measure": spelling} for _, spelling in pairs(MEASURES)]
    ranged = {"dynamics": "x' = -mu*grad f(x)/L", "params": {"L": "2mu"}, "for_all": "0 < mu < 1"}
    return found + [ranged | {"assume": spelling} for _, spelling in pairs(ASSUMPTIONS) if isinstance(spelling, str)]


def damaged(generator, arguments):
    key = generator.choice([*arguments, "dynamics"])
    if key == "params":
        return arguments | {
            key: {name: damaged(generator, {"dynamics": text})["dynamics"] for name, text in arguments[key].items()}
        }
    text = arguments[key]
    for _ in range(generator.choice([1, 1, 2, 4])):
        start, other = generator.randint(0, len(text)), generator.randint(0, len(text))
        new = generator.choice(["", generator.choice(PIECES), f" {generator.choice(PIECES)} ", text[other : other + 6]])
        text = text[:start] + new + text[start + generator.choice([0, 0, 1, 3]) :]
    return arguments | {key: text}


def outcome(arguments):
    """A problem that survives being written, or the message of its refusal."""
    try:
        problem = read_problem(**arguments)
    except ProblemError as error:
        assert error.remedy, arguments
        return str(error).encode()
    assert read_problem(**json.loads(json.dumps(write_problem(problem)))) == problem, arguments
    return problem


def test_damaged_text_gives_a_problem_or_a_refusal():
    generator, originals = random.Random(2), samples()
    outcomes = [outcome(damaged(generator, generator.choice(originals))) for _ in range(3000)]
    assert 100 < sum(isinstance(result, bytes) for result in outcomes) < 2900


def test_threads_do_not_disturb_each_other():
    generator = random.Random(3)
    cases = [damaged(generator, arguments) for arguments in samples()] + samples()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(outcome, cases))
    assert together == [outcome(arguments) for arguments in cases]
