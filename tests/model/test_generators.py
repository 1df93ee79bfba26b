"""The generators against SymPy's differentiation, Itô's formula and real steps."""

from types import SimpleNamespace

import numpy as np
import pytest
import sympy
from concrete import CENTRE, Function, meaning, names_of, paths, system_of, value, wavy, well
from flint import fmpq

from lyapcert.exact.time.functions import TIME
from lyapcert.model.forms import ATOM, Form

t = sympy.Symbol("t")
x, v, point = (sympy.Matrix(sympy.symbols(f"{name}0:2")) for name in "xvp")
centre = sympy.Matrix(CENTRE)
S, R = sympy.Matrix([[0.5, 0.1], [-0.3, 0.2]]), sympy.Matrix([[0.1, 0.7], [0.4, -0.2]])
NONE = sympy.zeros(2, 2)
SMOOTH = "f: strongly_convex(1), smooth(4)"
WEIGHT = 1 / (TIME + 2)


def f(y):
    """Its curvature lies in [1, 4]."""
    e = y - centre
    return e.dot(e) + 6 - sympy.cos(e[0] * 0.6 + e[1] * 0.8)


def grad(y):
    return sympy.Matrix([f(point)]).jacobian(point).T.xreplace(dict(zip(point, y, strict=True)))


def hess(y):
    return sympy.hessian(f(point), point).xreplace(dict(zip(point, y, strict=True)))


def blocks(*rows):
    return sympy.Matrix.vstack(*(sympy.Matrix.hstack(*row) for row in rows))


# Equations, further assumptions, a measure, the drifts of x and of the second state v, and their diffusion.
FLOWS = [
    ("x'' + 3/t*x' + grad f(x) = 0", "", None, v, -3 / t * v - grad(x), None),
    ("x'' + x' + t*grad f(x + x'/t) = 0", "", None, v, -v - t * grad(x + v / t), None),
    ("2*x'' + x' + 3*hess f(x)*x' + grad f(x) = 0", "", None, v, -(v + 3 * hess(x) * v + grad(x)) / 2, None),
    ("x' + v' = -grad f(x); x' - v' = v - x", "", "f(v) - f*", (v - x - grad(x)) / 2, (x - v - grad(x)) / 2, None),
    (
        "dx = -grad f(x)*dt/t + S*dB/t; dv = (x - v)/t*dt",
        "; S: noise(0.39)",
        "f(v) - f*",
        -grad(x) / t,
        (x - v) / t,
        blocks([S / t], [NONE]),
    ),
    (
        "dx = (v - x)*dt + S*dB; dv = -grad f(x + t*(v - x))*dt + 2*R*dB + S*dW",
        "; S: noise(0.39); R: noise(0.7)",
        "f(x) - f*",
        v - x,
        -grad(x + t * (v - x)),
        blocks([S, NONE], [2 * R, S]),
    ),
]


@pytest.mark.parametrize(("dynamics", "more", "measure", "dx", "dv", "noise"), FLOWS, ids=[case[0] for case in FLOWS])
def test_flows_against_sympy(dynamics, more, measure, dx, dv, noise):
    system = system_of(dynamics, SMOOTH + more, measure=measure)
    state, drift = x.col_join(v), dx.col_join(dv)
    at = {t: 1.5, **dict(zip(state, np.random.default_rng(0).normal(size=4), strict=True))}

    def ito(u):
        change = u.diff(t) + sympy.Matrix([u]).jacobian(state).dot(drift)
        return (
            change if noise is None else change + (noise.T * sympy.hessian(u, state).xreplace(at) * noise).trace() / 2
        )

    def trace(y):
        return (noise.T * y.jacobian(state).T * hess(y) * y.jacobian(state) * noise).trace()

    names = {"t": t, "x": x, "x_1": v, "v": v, "x_star": centre, "v_star": centre, "f": f, "f_star": f(centre)}
    names |= {"grad_f": grad, "hess_f": hess, "d_dt": lambda y: y.applyfunc(ito), "trace_f": trace}
    names |= {"S_dB": S, "R_dB": R, "S_dW": S}
    rows, atoms = ([sympy.sympify(meaning(name, names)) for name in part] for part in (system.rows, system.atoms))
    numbers = {f"row{i}": row.xreplace(at) for i, row in enumerate(rows)}
    numbers |= {f"atom{i}": atom.xreplace(at) for i, atom in enumerate(atoms)}
    numbered = SimpleNamespace(
        rows=[f"row{i}" for i in range(len(rows))], atoms=[f"atom{i}" for i in range(len(atoms))]
    )

    assert len(system.family) >= 4
    for i, j in system.family:
        truth = ito((atoms[j] if i == ATOM else rows[i].dot(rows[j])) / (t + 2)).xreplace(at)
        assert value(numbered, system.generator(Form({(i, j): WEIGHT})), numbers, 1.5) == pytest.approx(float(truth))
    assert min(value(numbered, fact.form, numbers, 1.5) for fact in system.facts.values()) > -1e-9


F = wavy()
SHRINK = Function(lambda y: np.sum(abs(y)), prox=lambda y, step: np.sign(y) * np.maximum(abs(y) - step, 0))
TILTED = wavy(tilt=-np.sign(CENTRE))


def momentum(k, x, e, sign):
    y = x[k] + (k - 1) / (k + 2) * (x[k] - x[k - 1])
    return y - F.gradient(y) / (k + 4)


def noisy(k, x, e, sign):
    e[k] = np.array([np.cos(k), 1.0])
    return x[k] - 0.2 * (F.gradient(x[k]) + e[k])


def proximal(k, x, e, sign):
    return SHRINK.prox(x[k] - TILTED.gradient(x[k]) / 4, 1 / 4)


def proximal_twice(k, x, e, sign):
    return (x[k] + proximal(k, x, e, sign)) / 2


TIMED = {"params": {"a": "1/(k + 4)", "b": "(k - 1)/(k + 2)"}}
ITERATIONS = [
    ("x[k+1] = x[k] + b*(x[k] - x[k-1]) - a*grad f(x[k] + b*(x[k] - x[k-1]))", "", TIMED, F, momentum),
    (
        "x[k] = x[k-1] + (k-2)/(k+1)*(x[k-1] - x[k-2]) - grad f(x[k-1] + (k-2)/(k+1)*(x[k-1] - x[k-2]))/(k+3)",
        "",
        {},
        F,
        momentum,
    ),
    ("x[k+1] = x[k] - 0.2*(grad f(x[k]) + e[k])", "; e: noise(2)", {}, F, noisy),
    ("x[k+2] = x[k+1] - 0.2*(grad f(x[k+1]) + e[k+1])", "; e: noise(2)", {"measure": "f(x[k+2]) - f*"}, F, noisy),
    ("x[k+1] = prox(g/4, x[k] - grad f(x[k])/4)", "; g: convex", {"measure": "g(x[k]) - g*"}, TILTED, proximal),
    ("x[k+1] = (x[k] + prox(g/4, x[k] - grad f(x[k])/4))/2", "; g: convex", {}, TILTED, proximal_twice),
]


@pytest.mark.parametrize("memory", [0, 2])
@pytest.mark.parametrize(("dynamics", "more", "given", "f", "step"), ITERATIONS, ids=[case[0] for case in ITERATIONS])
def test_iterations_against_real_steps(dynamics, more, given, f, step, memory):
    """This also shows that each term's printed name, with steps that depend on k, is what the term means."""
    system = system_of(dynamics, SMOOTH + more, memory=memory, **given)
    [(x, e)] = paths(step, 3, 9)

    def at(k):
        names = names_of(f, x=x, e=e, k=k, a=1 / (k + 4), b=(k - 1) / (k + 2), g=SHRINK, g_star=SHRINK(CENTRE))
        return names | {"grad_g": lambda y: np.sign(CENTRE), "prox": lambda g, y: g.prox(y, 1)}

    assert len(system.family) >= 4
    for term in system.family:
        form = Form({term: WEIGHT})
        truth = value(system, form, at(5), 5) - value(system, form, at(4), 4)
        assert value(system, system.generator(form), at(4), 4) == pytest.approx(truth, abs=1e-10)


def test_the_search_cannot_see_the_present_noise():
    system = system_of("x[k+1] = x[k] - (grad f(x[k]) + e[k])/4", SMOOTH + "; e: noise(1)", memory=1)
    names = " ".join(map(system.name, system.family))
    assert "e[k-1]" in names
    assert "e[k]" not in names


def test_a_later_noise_in_the_measure():
    assume = SMOOTH + "; e: expected_smoothness(4, 1)"
    system = system_of("x[k+1] = x[k] - (grad f(x[k]) + e[k])/4", assume, measure="|e[k+3]|^2")
    assert "expected smoothness bound on e[k+3]" in system.facts


@pytest.mark.parametrize("seed", range(5))
def test_the_distance_moves_by_at_most_its_motion(seed):
    f = well(2, 1.0)
    system = system_of("x[k+1] = x[k] - 1.4*grad f(x[k])", "f: convex", measure="dist(x[k], argmin f)^2")
    [(x, _)] = paths(lambda k, x, e, sign: x[k] - 1.4 * f.gradient(x[k]), seed, 3)
    before, after = (np.sum((x[k] - f.nearest(x[k])) ** 2) for k in (0, 1))
    assert value(system, system.measure, names_of(f, x=x, k=0)) == pytest.approx(before)
    assert value(system, system.generator(system.measure), names_of(f, x=x, k=0)) >= after - before - 1e-12


def test_a_solution_that_is_a_sum_is_named_in_parentheses():
    dynamics = "x' = -grad f(x + y) - grad g(x + y); y' = x - y"
    system = system_of(dynamics, "f: convex; g: convex")
    assert system.atoms[-1].endswith("x + y - (x* + y*)>")
    assert system.dynamics.rest.states["x"] == {0: fmpq(1, 2)}
