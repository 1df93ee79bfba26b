"""Sweeps against the rate of gradient descent, and what they do when work is cut short or spread out."""

import csv
import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lyapcert
from lyapcert import ProblemError
from lyapcert.api import sweeping
from lyapcert.cli import main
from lyapcert.search import finishing
from lyapcert.studies.sweep.points import csv_line, pack, unpack

DESCENT, ASSUME, DISTANCE = "x[k+1] = x[k] - a*grad f(x[k])", "f: strongly_convex(1), smooth(L)", "|x - x*|^2"
STEPS = [0.02, 0.05, 0.1, 0.15, 0.19, 0.25]


def swept(steps=STEPS, L=10, **options):
    return lyapcert.sweep(DESCENT, ASSUME, {"L": L}, DISTANCE, over={"a": steps}, **options)


def true_rate(a, L=10):
    rate = 1 - max(abs(1 - a), abs(1 - a * L)) ** 2
    return pytest.approx(rate) if rate > 0 else None


def rates(found):
    return [row["rate"] for row in found.table()]


@pytest.fixture
def searched(monkeypatch):
    """The step of each problem that is searched in this process. The search fails at 0.13."""
    steps, certify = [], sweeping.certify_problem

    def watched(problem, *rest):
        steps.append(float(dict(problem.params)["a"].value))
        if steps[-1] == 0.13:
            raise ZeroDivisionError
        return certify(problem, *rest)

    monkeypatch.setattr(sweeping, "certify_problem", watched)
    return steps


def test_a_grid_is_a_sequence_of_checked_results_with_the_last_name_fastest():
    found = lyapcert.sweep(DESCENT, ASSUME, measure=DISTANCE, over={"L": (4, 10), "a": np.array(STEPS)})
    assert [result.rate for result in found] == rates(found) == [true_rate(a, L) for L in (4, 10) for a in STEPS]
    assert found[-2].params == {"L": "10", "a": "19/100"}
    assert rates(pickle.loads(pickle.dumps(found[1:3]))) == rates(found)[1:3]
    assert found.to_pandas()["rate"].isna().tolist() == [False] * 11 + [True]


def test_bad_points_do_not_lose_the_others(searched):
    found = lyapcert.sweep(DESCENT, ASSUME, measure=DISTANCE, over={"L": [0.5, 10], "a": [0.1, 0.13, 0.3]})
    assert [row["status"] for row in found.table()] == ["error"] * 3 + ["certified", "error", "uncertified"]
    refused = pickle.loads(pickle.dumps(found[0]))
    assert (refused.status, refused.params) == ("undecided", {"L": "0.5", "a": "0.1"})
    assert "is empty" in str(refused)
    assert refused.to_dict()["certificate"] is None


def test_a_mistake_at_every_point_is_an_error_and_writes_nothing(tmp_path):
    with pytest.raises(ProblemError, match="'L' has no value"):
        lyapcert.sweep(DESCENT, ASSUME, over={"a": STEPS}, output=tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_a_given_rate_is_verified_at_each_point():
    assert rates(swept(rate=0.125)) == [None, None, 0.125, 0.125, 0.125, None]


def test_csv_keeps_numbers_as_numbers_and_text_as_text():
    rows = list(csv.reader(swept(["1/10", "-1/L", -0.5]).to_csv().splitlines(), quoting=csv.QUOTE_NONNUMERIC))
    assert [row[0] for row in rows] == ["a", 0.1, "'-1/L", -0.5]
    assert rows[1][rows[0].index("rate_exact")] == "19/100"
    assert csv_line(['\t=1+"2"\n3']) == '"\'=1+""2"" 3"\n'


def test_an_interrupted_sweep_resumes(tmp_path, searched):
    def progress(line):
        if line.startswith("2 of 6"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        swept(output=tmp_path / "out.csv", progress=progress)
    assert rates(caught.value.result) == [true_rate(a) for a in STEPS[:2]]
    assert rates(swept(output=tmp_path / "out.csv")) == [true_rate(a) for a in STEPS]
    assert searched == STEPS


@pytest.mark.parametrize("kept", [0, 10, -1, -200])
def test_a_cut_off_file_is_completed(tmp_path, kept):
    path = tmp_path / "out.csv"
    swept(STEPS[:3], output=path)
    whole = path.read_bytes()
    path.write_bytes(whole[:kept])
    swept(STEPS[:3], output=path)
    assert path.read_bytes() == whole


def test_a_saved_point_is_checked_and_not_believed(tmp_path, searched):
    path = tmp_path / "out.csv"
    swept(STEPS[:4], output=path)
    header, *rows = csv.reader(path.read_text().splitlines(), quoting=csv.QUOTE_NONNUMERIC)
    contents = [unpack(row[-1]) for row in rows]
    rows[0][header.index("rate")] = 0.9
    rows[1][-1] = pack(contents[1] | {"certificate": contents[1]["certificate"] | {"rate": "9/10"}})
    rows[2][-1] = pack(contents[2] | {"certificate": contents[3]["certificate"]})
    rows[3][-1] = "damaged"
    path.write_text("".join(map(csv_line, [header, *rows])), newline="")
    searched.clear()
    assert rates(swept(STEPS[:4], output=path)) == [true_rate(a) for a in STEPS[:4]]
    assert searched == STEPS[1:4]


def test_another_file_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "out.csv"
    swept(output=path, L=9)
    for content in (path.read_bytes()[:-5], b"notes with no line end", b"a,b\n1,2\n"):
        path.write_bytes(content)
        with pytest.raises(ProblemError, match="not the output of a sweep of this problem"):
            swept(output=path)
        assert path.read_bytes() == content


def test_processes_need_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import lyapcert\nprint('once')\n"
        f"found = lyapcert.sweep(*{(DESCENT, ASSUME, {'L': 10}, DISTANCE)}, over={{'a': {STEPS}}}, workers=2)\n"
        "print([row['status'] for row in found.table()].count('certified'))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (done.stdout.split(), done.stderr) == (["once", "5"], "")


def test_a_worker_that_fails_loses_one_point_which_is_tried_again(tmp_path):
    class Fragile(ThreadPoolExecutor):
        def submit(self, work, batch):
            return super().submit(work, None if ("0.005",) in batch else batch)

    steps = [n / 1000 for n in range(1, 131)]
    with Fragile(2) as executor:
        found = swept(steps, executor=executor, output=tmp_path / "out.csv")
    assert rates(found) == [None if a == 0.005 else true_rate(a) for a in steps]
    assert rates(swept(steps, output=tmp_path / "out.csv")) == [true_rate(a) for a in steps]


def test_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        cluster.get_client() as client,
    ):
        assert rates(swept(executor=client.get_executor())) == [true_rate(a) for a in STEPS]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"steps": []}, "one value or more"),
        ({"steps": 3}, "one value or more"),
        ({"steps": "123"}, "one value or more"),
        ({"steps": [None]}, "real number"),
        ({"workers": 0}, "workers"),
        ({"executor": "dask"}, "Executor"),
        ({"output": "."}, "cannot write"),
        ({"rate": -1}, "must be positive"),
        ({"solver": "none"}, "solver"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(ProblemError, match=words):
        swept(**options)


@pytest.mark.parametrize(
    ("typed", "steps"),
    [
        ("0.1, min(1/8, 1)", [0.1, 0.125]),
        ("0.05:1/L:3", [0.05, 0.075, 0.1]),
        ("1e-3:0.1:3:log", [0.001, 0.01, 0.1]),
    ],
)
def test_the_command_reads_lists_and_counts(capsys, typed, steps):
    command = ["sweep", DESCENT, "--assume", ASSUME, "--set", "L=10", "--measure", DISTANCE, "--json", "--over"]
    assert main([*command, f"a={typed}"]) == 0
    assert [(row["a"], row["rate"]) for row in json.loads(capsys.readouterr().out)] == [
        (a, true_rate(a)) for a in steps
    ]


@pytest.mark.parametrize("typed", ["1,,2", "1:2:1", "1:2:3:4", "0:1:5:log", "(1,2"])
def test_the_command_refuses_a_bad_grid(capsys, typed):
    assert main(["sweep", DESCENT, "--assume", ASSUME, "--set", "L=10", "--over", f"a={typed}"]) == 2
    assert "for a list" in capsys.readouterr().err


SAVED_SWEEPS = {
    "value-at-solution": {
        "dynamics": "y[k] = x[k] + b*(x[k] - x[k-1]); x[k+1] = y[k] - grad f(y[k])/4",
        "assume": "f: strongly_convex(1), smooth(4)",
        "measure": "f(x) - f(x*)",
        "over": {"b": ["0", "1/5"]},
    },
    "noise-matrix": {
        "dynamics": r"dX_t = -\nabla_X f(X_t)dt + S(t, X_t)dB_t",
        "assume": "f: strongly_convex(mu); S: noise(1)",
        "measure": r"\mathbb{E}\|X_t - X^\star\|^2",
        "over": {"mu": [1, 2]},
    },
    "douglas-rachford": {
        "dynamics": "y[k] = prox(a*f, x[k]); z[k] = prox(a*g, 2*y[k] - x[k]); x[k+1] = x[k] + z[k] - y[k]",
        "assume": "f: strongly_convex(1), smooth(2); g: convex",
        "measure": "f(y) - f(y*) - <grad f(y*), y - y*>",
        "over": {"a": ["1", "2"]},
    },
    "default-measure": {
        "dynamics": "x[k+1] = prox(a*g, x[k] - a*grad f(x[k]))",
        "assume": "f: convex, smooth(1); g: convex",
        "over": {"a": ["1/2", 1]},
    },
    "catalogue": {"dynamics": "polyak", "over": {"mu": [1, 4]}},
    "typed-start": {
        "dynamics": r"x_{k+1} = x_k + b(x_k - x_{k-1}) - \nabla f(x_k)/4, x_{-1} = x_0",
        "assume": "f: strongly_convex(1), smooth(4)",
        "over": {"b": [0, "1/10"]},
    },
}


@pytest.fixture
def searches(monkeypatch):
    """The arguments of each search in this process."""
    calls, certify = [], sweeping.certify_problem
    monkeypatch.setattr(sweeping, "certify_problem", lambda *given: calls.append(given) or certify(*given))
    return calls


def released(name, folder):
    return Path(shutil.copy(Path(__file__).parents[1] / "released" / "1" / f"sweep-{name}.csv", folder))


@pytest.mark.parametrize("name", SAVED_SWEEPS)
def test_a_released_sweep_resumes_without_a_search(name, tmp_path, searches):
    output = released(name, tmp_path)
    saved = output.read_bytes()
    found = lyapcert.sweep(**SAVED_SWEEPS[name], output=output, workers=1)
    assert not searches and output.read_bytes() == saved
    rows = list(csv.DictReader(saved.decode().splitlines()))
    assert [result.rate for result in found] == [float(row["rate"]) if row["rate"] else None for row in rows]


def test_a_released_sweep_grows_in_its_own_columns(tmp_path, searches):
    output = released("catalogue", tmp_path)
    for _ in range(2):
        found = lyapcert.sweep("polyak", over={"mu": [1, 4, 9]}, output=output, workers=1)
    rows = list(csv.DictReader(output.read_text().splitlines()))
    assert len(searches) == 1 and all(result.problem.initial for result in found)
    assert [(row["rate_exact"], row["error"], "constant" in row) for row in rows][2:] == [("4", "", False)]


def test_a_file_with_another_start_is_refused(tmp_path):
    arguments = {"assume": "f: strongly_convex(1)", "over": {"b": [2]}, "output": tmp_path / "sweep.csv"}
    lyapcert.sweep("x'' + b*x' + grad f(x) = 0; x'(0) = 0", **arguments)
    with pytest.raises(ProblemError, match="not the output"):
        lyapcert.sweep("x'' + b*x' + grad f(x) = 0", **arguments)


def test_only_noise_or_a_reference_makes_a_sweep_finish_its_theorems(monkeypatch):
    finished, finish = [], finishing.finish
    monkeypatch.setattr(finishing, "finish", lambda *given: finished.append(given) or finish(*given))
    plain = lyapcert.sweep("polyak", over={"mu": [1, 4]}, workers=1)
    assert [row["constant"] for row in plain.table()] == [None, None] and not finished
    assert plain[0].bound and len(finished) == 1
    # On x^2/2, the stationary mean of x^2 is s2/2.
    noisy = lyapcert.sweep("sde-constant-step", over={"s2": [1, 2]}, workers=1)
    assert [row["noise_floor"] for row in noisy.table()] == pytest.approx([0.5, 1]) and len(finished) == 3
