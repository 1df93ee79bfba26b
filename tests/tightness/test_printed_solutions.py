"""Slow solutions are read back from their printed sentences, and run by loops that share no code with the package."""

import math
import random
import re
from fractions import Fraction

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import lyapcert

NUMBER = r"-?[\d.]+(?:e[-+]\d+)?(?:/\d+)?"
STEPS = {
    "1/2": lambda k: 1 / 2,
    "(k+1)/(k+2)": lambda k: (k + 1) / (k + 2),
    "(k+3)/(2*k+2)": lambda k: (k + 3) / (2 * k + 2),
    "1/(k+1)": lambda k: 1 / (k + 1),
    "2/(k+1)": lambda k: 2 / (k + 1),
    "1/sqrt(k+1)": lambda k: 1 / math.sqrt(k + 1),
}
MOMENTA = {"0": lambda k: 0, "1/4": lambda k: 1 / 4, "k/(k+3)": lambda k: k / (k + 3)}
CLASSES = {
    "A: cocoercive(1/2)": lambda c: c.real >= abs(c) ** 2 / 2 - 1e-5,
    "A: strongly_monotone(1), lipschitz(3/2)": lambda c: c.real >= 1 - 1e-5 and abs(c) <= 1.5 + 1e-5,
    "A: monotone, lipschitz(1)": lambda c: c.real >= 0 and abs(c) <= 1 + 1e-5,
    "f: strongly_convex(1/3), smooth(1)": lambda c: not c.imag and 1 / 3 <= c.real <= 1,
    "f: strongly_convex(1), smooth(2)": lambda c: not c.imag and 1 <= c.real <= 2,
    "f: convex, smooth(1)": lambda c: not c.imag and 0 <= c.real <= 1,
}


def read(text):
    """The rate, the complex slope, and the start by its labels. None unless the function is linear."""
    if not (formula := re.search(r" (?:on|is) [fA]\(x\) = (.*?), from (.*?)(?: at t = (\d+))?\.(?: |$)", text)):
        return None
    slope = 0
    for sign, factor, term in re.findall(rf"(- |\+ |^)(?:({NUMBER}) )?(\|x\|\^2/2|Jx|x)", formula[1]):
        slope += float(Fraction(factor or 1)) * (-1 if sign == "- " else 1) * (1j if term == "Jx" else 1)
    start = {
        label: complex(float(Fraction(real or alone)), float(Fraction(imaginary or 0)))
        for label, real, imaginary, alone in re.findall(
            rf"(\S+) = (?:\(({NUMBER}), ({NUMBER})\)|({NUMBER}))", formula[2]
        )
    }
    rate = float(Fraction(re.search(rf" is (?:at most )?({NUMBER}) on", text)[1]))
    return rate, complex(slope), start, int(formula[3] or 0)


def printed(dynamics, assume, measure="|x - x*|^2"):
    result = lyapcert.certify(dynamics, assume, measure=measure)
    slow = result.slow_function
    assert slow is None or slow.rate >= (result.rate or 0)
    return str(slow) if slow else ""


def observed_rate(text, times, logs):
    """From the logarithms of the measure, by its peaks in the second and the last quarter."""
    quarter = len(logs) // 4
    i, j = quarter + np.argmax(logs[quarter : 2 * quarter]), 3 * quarter + np.argmax(logs[3 * quarter :])
    fall = logs[i] - logs[j]
    if "polynomial" in text:
        return fall / math.log(times[j] / times[i])
    if "stretch 1/2" in text:
        return fall / (times[j] ** 0.5 - times[i] ** 0.5)
    return fall / (times[j] - times[i]) if "exponential" in text else 1 - math.exp(-fall / (times[j] - times[i]))


def iterate(slope, start, step, momentum, count=20_000):
    """The indices, and the logarithms of |x|^2. The iterates are rescaled so that they never underflow."""
    iterates = {int(label[2:-1]): x for label, x in start.items()}
    first = max(iterates)
    newer, older, scale, logs = iterates[first], iterates.get(first - 1, 0), 0.0, []
    for k in range(first, first + count):
        newer, older = newer + momentum(k) * (newer - older) - step(k) * slope * newer, newer
        size = abs(newer) + abs(older) * bool(momentum(k))
        assert size > 1e-9 * abs(older), f"step {k} lands on the solution"
        newer, older, scale = newer / size, older / size, scale + math.log(size)
        logs.append(2 * scale)
    return np.arange(first + 1, first + count + 1), np.array(logs)


def test_the_first_step_of_a_cocoercive_iteration_does_not_end_its_slow_solution():
    text = printed("x[k+1] = x[k] - (k+1)/(k+2)*A(x[k])", "A: cocoercive(1/2)", "|A(x)|^2")
    rate, slope, start, _ = read(text)
    assert rate == 0 and CLASSES["A: cocoercive(1/2)"](slope)
    assert observed_rate(text, *iterate(slope, start, STEPS["(k+1)/(k+2)"], MOMENTA["0"])) < 1e-3


@pytest.mark.parametrize("seed", range(40))
def test_a_printed_iteration_has_its_printed_rate(seed):
    draw = random.Random(seed)
    step, assume = draw.choice(list(STEPS)), draw.choice(list(CLASSES))
    momentum = draw.choice(["0", *MOMENTA])
    call = "A(x[k])" if assume[0] == "A" else "grad f(x[k])"
    inertia = f"+ {momentum}*(x[k] - x[k-1])" if momentum != "0" else ""
    text = printed(f"x[k+1] = x[k] {inertia} - {step}*{call}", assume)
    if text and (parts := read(text)):
        rate, slope, start, _ = parts
        assert CLASSES[assume](slope)
        times, logs = iterate(slope, start, STEPS[step], MOMENTA[momentum])
        if "one for each time" in text:
            assert logs[times == 1000] > -10
        else:
            assert max(observed_rate(text, times, logs), 0) == pytest.approx(rate, rel=0.03, abs=0.02), text


@pytest.mark.parametrize("damping", ["5/2", "3", "1 + 1/t", "4/t"])
@pytest.mark.parametrize("assume", ["f: strongly_convex(1), smooth(3/2)", "A: strongly_monotone(1), lipschitz(9/8)"])
def test_a_printed_flow_has_its_printed_rate(damping, assume):
    text = printed(f"x'' + ({damping})*x' + {'A(x)' if assume[0] == 'A' else 'grad f(x)'} = 0", assume)
    rate, slope, start, begin = read(text)
    b = {"5/2": lambda t: 2.5, "3": lambda t: 3, "1 + 1/t": lambda t: 1 + 1 / t, "4/t": lambda t: 4 / t}[damping]
    times = np.linspace(begin, 150, 4000)
    state = [start["x"], start["x'"]]

    def field(t, y):
        return [y[1], -b(t) * y[1] - slope * y[0]]

    x = solve_ivp(field, times[[0, -1]], state, t_eval=times, rtol=1e-7, atol=1e-100, first_step=0.01).y[0]
    assert max(observed_rate(text, times, 2 * np.log(abs(x))), 0) == pytest.approx(rate, rel=0.03, abs=0.02), text
