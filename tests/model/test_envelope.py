"""Jensen's inequality for a function that is used only through prox, which has no subgradient at other points."""

from pathlib import Path

import numpy as np
import pytest
from concrete import CENTRE, Function, system_of, value
from scipy.optimize import linprog

from lyapcert import CertificateError, Result, certify, check
from lyapcert.model.forms import ATOM

AVERAGED = "x[k+1] = prox(f, x[k]); z[k+1] = z[k] + (x[k+1] - z[k])/(k + 1)"
TEXTBOOK = "k*(f(z) - f*) + |x - x*|^2/2"


def envelope_subgradient(f, point, points, curvature):
    """Any s with f(q) >= f(point) + <s, q - point> + curvature/2 |q - point|^2 at all the points q."""
    steps = np.array(points) - point
    room = [f(q) - f(point) - curvature / 2 * step @ step + 1e-10 for q, step in zip(points, steps, strict=True)]
    return linprog(np.zeros(2), steps, room, bounds=(None, None)).x


@pytest.mark.parametrize(("curvature", "assumed"), [(0, "convex"), (1, "strongly_convex(1)")])
def test_the_facts_hold_on_a_kinked_function(curvature, assumed):
    def prox(v, step):
        return CENTRE + np.sign(v - CENTRE) * np.maximum(abs(v - CENTRE) - step, 0) / (1 + step * curvature)

    f = Function(lambda x: abs(x - CENTRE).sum() + curvature / 2 * ((x - CENTRE) ** 2).sum(), prox=prox)
    system = system_of(AVERAGED, f"f: {assumed}", measure="f(z) - f*")
    assert len(system.dynamics.subgradient_rows) == 2
    for seed in range(10):
        x, z = ({2: CENTRE + 3 * start} for start in np.random.default_rng(seed).normal(size=(2, 2)))
        x[3] = prox(x[2], 1)
        z[3] = z[2] + (x[3] - z[2]) / 3
        x[4] = prox(x[3], 1)
        points = [CENTRE, x[3], x[4], z[2], z[3]]
        names = {"f": f, "f_star": 0, "x": x, "z": z, "x_star": CENTRE, "z_star": CENTRE, "k": 2}
        names["subgrad"] = lambda f, point, points=points: envelope_subgradient(f, point, points, curvature)
        assert min(value(system, fact.form, names, 2) for fact in system.facts.values()) > -1e-7


def test_the_textbook_function_of_the_averaged_proximal_point_method_is_accepted():
    result = certify(AVERAGED, "f: convex", measure="f(z) - f*", lyapunov=TEXTBOOK)
    assert (result.decay, result.rate_exact) == ("polynomial", "1")


def test_a_point_beyond_the_average_gains_nothing():
    """Without convexity between z[k] and x[k+1] there is no bound: f may be infinite at the extrapolated point."""
    beyond = "x[k+1] = prox(f, x[k]); z[k+1] = x[k+1] + (x[k+1] - z[k])/(k + 2)"
    assert certify(beyond, "f: convex", measure="f(z) - f*").status != "certified"


def test_neither_v_nor_a_noise_sees_the_subgradient():
    """It depends on later points, and so on the present noise."""
    noisy = "x[k+1] = prox(f, x[k] + e[k]/(k + 1)); z[k+1] = z[k] + (x[k+1] - z[k])/(k + 1)"
    system = system_of(noisy, "f: convex; e: noise(1)", measure="f(z) - f*")
    forms = [system.motions, *system.motions.values(), *(fact.form for fact in system.dynamics.noise_facts())]
    seen = {row for form in forms for term in form if term[0] != ATOM for row in term}
    assert system.dynamics.subgradient_rows and seen.isdisjoint(system.dynamics.subgradient_rows)


def test_a_saved_ceiling_says_that_it_lacks_jensens_inequality():
    ceiling = check(Path(__file__).parents[1] / "released" / "1" / "no-certificate-without-jensen.json")
    assert "proves any decay without Jensen's inequality" in " ".join(Result.of(ceiling).text().split())
    assert Result.of(ceiling).status == "undecided"
    with pytest.raises(CertificateError, match="does not hold"):
        check({**ceiling.certificate, "envelope": True})
