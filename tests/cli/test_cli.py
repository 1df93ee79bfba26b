"""The lyapcert command: what it prints, and how it ends."""

import json
import os
import subprocess
import sys

import pytest

import lyapcert
from lyapcert.cli import main
from lyapcert.cli.program import COMMANDS

POLYAK = ["x'' + 2*sqrt(mu)*x' + grad f(x) = 0", "--assume", "f: strongly_convex(mu)", "--set", "mu=1"]
WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1].split()))
from lyapcert.cli import main
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def without(modules, *arguments):
    """The command in a process where these modules cannot be imported."""
    return subprocess.run([sys.executable, "-c", WITHOUT, modules, *arguments], capture_output=True, text=True)


def test_certify_prints_the_theorem_and_nothing_else(run):
    status, out, err = run("certify", *POLYAK)
    assert (status, out.splitlines()[0], err) == (0, "Certified: exponential rate 4/3", "")
    assert out.isascii() and "\x1b" not in out


def test_json_is_the_dictionary_and_can_be_checked(run, tmp_path):
    status, out, _ = run("certify", "polyak", "--json")
    assert (status, json.loads(out)) == (0, lyapcert.certify("polyak").to_dict())
    (tmp_path / "result.json").write_text(out)
    status, out, _ = run("check", "result.json", "--json")
    assert (status, json.loads(out)["valid"], json.loads(out)["rate_exact"]) == (0, True, "4/3")


def test_tight_adds_both_sides(run):
    out = run("certify", "polyak", "--tight")[1]
    assert "No V of this family proves a higher exponential rate than" in out and "Tight" in out


def test_time_to_accuracy(run):
    assert "t >= 10" in run("certify", "nesterov", "--epsilon", "0.5", "--initial", "50")[1]


def test_plot_writes_a_picture(run, tmp_path):
    pytest.importorskip("matplotlib")
    assert run("certify", "polyak", "--plot", "bound.png")[0] == 0
    assert (tmp_path / "bound.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "problem", [["polyak"], ["nesterov"], ["sde-decaying-step"], ["davis-yin"], ["polyak", "--for-all", "mu > 0"]]
)
def test_check_prints_the_same_theorem_with_no_solver(run, problem):
    _, stated, _ = run("certify", *problem, "--save", "proof.json")
    checked = without("numpy scipy clarabel scs cvxpy sympy", "check", "proof.json")
    assert (checked.returncode, checked.stdout, checked.stderr) == (0, stated, "")


def test_a_proof_that_there_is_no_certificate_checks_with_no_solver(run):
    assert run("certify", "polyak", "--set", "b=0", "--save", "none.json")[0] == 1
    checked = without("numpy scipy clarabel scs cvxpy sympy", "check", "none.json")
    assert (checked.returncode, checked.stdout.split(":")[0]) == (0, "No certificate")


def test_certify_needs_no_heavy_library():
    assert without("cvxpy scs sympy matplotlib pandas", "certify", *POLYAK).returncode == 0


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(lambda text: text.replace('"rate": "4/3"', '"rate": "3/2"'), "decrease"), (lambda text: text[:200], "JSON")],
)
def test_a_damaged_certificate_is_invalid(run, tmp_path, damage, cause):
    run("certify", "polyak", "--save", "proof.json")
    path = tmp_path / "proof.json"
    path.write_text(damage(path.read_text()))
    status, out, _ = run("check", "proof.json")
    assert status == 1 and out.startswith("Invalid") and cause in out


def test_nothing_is_saved_when_nothing_is_proved(run, tmp_path):
    status, _, err = run("certify", "polyak", "--rate", "2", "--save", "proof.json")
    assert (status, list(tmp_path.iterdir())) == (1, []) and "Nothing was saved" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["certify", POLYAK[0], "--assume", "f: convex"], "'mu' has no value"),
        (["certify", "polyak", "--set", "mu"], "NAME=VALUE"),
        (["certify", "polyak", "--set", "mu=1,b=2"], "Repeat --set"),
        (["certify", "polyak", "--set", "mu=1", "--set", "mu=2"], "twice"),
        (["certify", "polyak", "--memory", "many"], "--memory"),
        (["certify", "polyak", "--solver", "magic"], "no solver"),
        (["certify", "polyak", "--json", "--latex"], "not allowed"),
        (["certify", "x'' + x' + grad f(x) = 0", "--assume", "f: strongly_convex(1)", "--epsilon", "1"], "--initial"),
        (["certify", "polyak", "--save", "no/such/folder.json"], "folder.json"),
        (["certify", "missing.toml"], "missing.toml"),
        (["certify"], "dynamics"),
        (["check", "missing.json"], "missing.json"),
        (["list", "polyack"], "Did you mean"),
        (["prove"], "invalid choice"),
    ],
)
def test_bad_input_ends_with_2_and_its_cause(run, arguments, cause):
    status, _, err = run(*arguments)
    assert status == 2 and err.startswith("error: ") and cause in err


def test_equations_may_begin_with_a_minus(run):
    assert run("certify", "-x'=A(x)", "--assume", "A: strongly_monotone(1)")[0] == 0


@pytest.mark.parametrize("arguments", [["certify", "x' = \x1b[2J\u202e"], ["certify", "polyak", "--\x1b[2J"]])
def test_control_characters_do_not_reach_the_terminal(run, arguments):
    status, out, err = run(*arguments)
    assert status == 2 and (out + err).replace("\n", "").isprintable()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(run, command):
    status, out, _ = run(command, "--help")
    assert status == 0 and out.startswith(f"usage: lyapcert {command}")


def test_list_names_every_group(run):
    out = run("list")[1]
    assert all(name in out for name in ("polyak", "sde-mini-batch", "triple-momentum", "davis-yin"))


def test_ctrl_c_ends_quietly(run, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("lyapcert.api.certifying.search", interrupted)
    assert run("certify", "polyak") == (130, "", "interrupted\n")


def test_a_closed_pipe_ends_quietly_and_still_saves(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "lyapcert", "certify", "polyak", "--save", tmp_path / "proof.json"]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr, (tmp_path / "proof.json").exists()) == (141, b"", True)


def test_a_console_that_is_not_utf8():
    command = [
        sys.executable,
        "-m",
        "lyapcert",
        "certify",
        "\u1e8b = \u2212\u2207f(x); x(0) in \u039e",
        "--assume",
        "f: pl(1)",
    ]
    ended = subprocess.run(command, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert (ended.returncode, ended.stderr) == (0, b"") and rb"x(0) in \u039e" in ended.stdout
