"""What figures show, read back from their artists."""

import sys

import numpy as np
import pytest

import lyapcert
from lyapcert import ProblemError
from lyapcert.cli import main
from lyapcert.studies.functions import Function

Figure = pytest.importorskip("matplotlib.figure").Figure
DESCENT, ASSUME, DISTANCE = "x[k+1] = x[k] - a*grad f(x[k])", "f: strongly_convex(1), smooth(L)", "|x - x*|^2"


@pytest.fixture
def axes():
    return Figure().subplots()


def lines(axes):
    axes.figure.draw_without_rendering()
    return {line.get_label(): line for line in axes.lines}


def test_a_result_is_drawn_beside_a_run_on_the_axes_given(axes):
    assert lyapcert.certify(DESCENT, ASSUME, {"a": 0.1, "L": 10}, DISTANCE).plot(axes) is axes
    counts, bound = lines(axes)["certified bound"].get_data()
    assert bound == pytest.approx(0.81**counts)
    assert (axes.get_xscale(), axes.get_yscale()) == ("linear", "log")


def test_a_function_outside_the_class_gets_no_bound_and_its_name_stays_text(axes):
    function = Function(lambda x: x @ x / 4, lambda x: x / 2, name=r"$\notacommand{$ <b>")
    lyapcert.simulate(DESCENT, ASSUME, {"a": 0.1, "L": 10}, function=function).plot(axes)
    assert "certified bound" not in lines(axes)
    assert function.name in axes.get_title()
    assert "No bound" in axes.get_title()


def test_a_polynomial_bound_with_noise_has_logarithmic_time_and_a_band(axes):
    lyapcert.simulate("sde-polyak-ruppert", steps=200, paths=20).plot(axes)
    assert axes.get_xscale() == "log"
    assert "20 paths" in axes.collections[0].get_label()


def test_a_curve_is_sorted_and_marks_what_is_not_certified(axes):
    lyapcert.sweep(DESCENT, ASSUME, {"L": 10}, DISTANCE, over={"a": [0.3, 0.1, 0.05]}).plot(axes)
    assert lines(axes)["geometric decay"].get_ydata() == pytest.approx([0.0975, 0.19, np.nan], nan_ok=True)
    assert list(lines(axes)["no certified rate"].get_xdata()) == [0.3]
    assert axes.get_ylim()[0] == 0


def test_kinds_of_decay_are_not_joined(axes):
    lyapcert.sweep("x' = -grad f(x)", "f: strongly_convex(mu)", over={"mu": [0, 1, 2]}).plot(axes)
    assert lines(axes)["polynomial decay"].get_ydata() == pytest.approx([1, np.nan, np.nan], nan_ok=True)
    assert lines(axes)["exponential decay"].get_ydata() == pytest.approx([np.nan, 2, 4], nan_ok=True)


def test_a_heat_map_has_the_first_parameter_across(axes):
    lyapcert.sweep(DESCENT, ASSUME, measure=DISTANCE, over={"a": [0.1, 0.25], "L": [2, 4, 10]}).plot(axes)
    expected = np.array([[0.19, 0.4375], [0.19, 0.4375], [0.19, np.nan]])
    assert axes.collections[0].get_array().filled(np.nan) == pytest.approx(expected, nan_ok=True)
    assert lines(axes)["no certified rate"].get_xydata().tolist() == [[0.25, 10]]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("a", "L")


@pytest.mark.parametrize(
    ("command", "name", "signature"),
    [
        (["certify", "--set", "a=0.1"], "figure.png", b"\x89PNG"),
        (["simulate", "--set", "a=0.1"], "figure.svg", b"<?xml"),
        (["sweep", "--over", "a=0.1,0.3"], "figure.pdf", b"%PDF"),
        (["tune", "--over", "a=0:0.3"], "figure.png", b"\x89PNG"),
    ],
)
def test_each_command_writes_its_figure(tmp_path, command, name, signature):
    assert main([*command, DESCENT, "--assume", ASSUME, "--set", "L=10", "--plot", str(tmp_path / name)]) == 0
    assert (tmp_path / name).read_bytes().startswith(signature)


@pytest.mark.parametrize("name", ["figure.doc", "missing/figure.png"])
def test_a_bad_path_is_refused_before_any_work(tmp_path, capsys, name):
    assert main(["simulate", "polyak", "--plot", str(tmp_path / name)]) == 2
    assert capsys.readouterr().out == ""


def test_without_matplotlib_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ProblemError, match="pip install matplotlib"):
        lyapcert.simulate("polyak").plot()
