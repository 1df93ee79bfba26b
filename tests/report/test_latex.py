"""The theorem and its proof as LaTeX, and in a notebook."""

import shutil
import subprocess

import pytest
from checker.test_kernel import NOISY, altered

import lyapcert
from lyapcert.checker.obligations import remainders
from lyapcert.language import read_problem, write_problem
from lyapcert.model.system import System
from lyapcert.report.document import Block, as_latex, as_markdown
from lyapcert.report.statement import notation_of
from lyapcert.report.typesetting import typeset

NAMES = ["polyak", "nesterov", "high-resolution", "sde-decaying-step", "sgd", "chambolle-pock", "halpern"]
HOSTILE = r"\input{secret} $ % # & _ ^ ~ { <script>alert(1)</script> [link](x) *bold*"


def named(system, form):
    return {system.name(term): value for term, value in form.items()}


def read_back(result, text):
    system = System(read_problem(**write_problem(result.problem), lyapunov=text))
    return named(system, system.given)


@pytest.mark.parametrize(
    ("plain", "latex"),
    [
        ("|x - x*|^2", r"\|x - x^\star\|^{2}"),
        ("t*|x'|^2", r"t\,\|x'\|^{2}"),
        ("r/t*x'", r"\frac{r}{t}\,x'"),
        ("(t + 1)^(-2/3)", r"(t + 1)^{ - 2/3}"),
        ("<x[k-1], grad f(x[k])>", r"\langle x_{k - 1}, \nabla f(x_{k})\rangle"),
        ("0 < mu", r"0 < \mu"),
        ("a < -1", "a <  - 1"),
        ("2 (3/4)^k", r"2\,\Bigl(\frac{3}{4}\Bigr)^{k}"),
        ("1.5e-7*my_step_size", r"1.5 \cdot 10^{-7}\,\mathit{my\_step\_size}"),
        ("input", r"\mathit{input}"),
    ],
)
def test_formulas(plain, latex):
    assert typeset(plain) == latex


@pytest.mark.parametrize("name", ["polyak", "nesterov", "high-resolution", "chambolle-pock", "halpern"])
def test_the_typeset_function_means_the_same(name):
    result = lyapcert.certify(name)
    assert read_back(result, typeset(result.lyapunov)) == named(result.system, result.theorem.proof.lyapunov)


@pytest.mark.parametrize("name", ["polyak", "nesterov", "chambolle-pock", "halpern"])
def test_the_printed_squares_add_up_to_the_remainder(name):
    result = lyapcert.certify(name)
    notation, remainder = notation_of(result.theorem, exact=True), remainders(result.system, result.theorem.proof)[0]
    squares = notation.squares(remainder) or notation.summands(remainder)
    assert read_back(result, notation.sum(squares)) == named(result.system, remainder)


def test_polyaks_proof_can_be_followed_by_hand():
    latex = lyapcert.certify("polyak").latex()
    assert r"Strong convexity of $f$ at $x^\star$ from $x$: $G_{1} :=" in latex
    assert r"V' - \frac{4}{3}\,V = \frac{4}{3}\,G_{1} + \frac{2}{27}\,\|x - x^\star\|^{2}" in latex


def test_only_facts_with_a_weight_are_listed():
    latex = lyapcert.certify("nesterov").latex()
    assert "G_{1}" in latex and "G_{2}" not in latex


def test_words_stay_text():
    assert r"\input" not in as_latex([Block("words", HOSTILE), Block("formula", HOSTILE)], document=False)
    assert not set("<>[*$\\") & set(as_markdown([Block("words", HOSTILE)]))


def test_the_notebook_shows_the_theorem_and_its_proof():
    shown = lyapcert.certify("nesterov")._repr_markdown_()
    assert shown.startswith("**Theorem (polynomial rate $2$).**") and "**Proof.**" in shown


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs a TeX engine")
def test_the_pages_compile(tmp_path):
    steep = lyapcert.define_class("very_steep", "|grad f(x)|^2 >= c_1*(f(x) - f*)", parameters="c_1")
    odd = {"params": {"step_size_2": 2, "relax": 1}, "classes": steep}
    results = [
        *map(lyapcert.certify, [*NAMES, "gradient-flow-lojasiewicz", "sde-lojasiewicz"]),
        lyapcert.certify("gradient-flow-lojasiewicz", params={"q": "1/4"}),
        lyapcert.certify("nesterov", for_all="r > 0"),
        lyapcert.certify("polyak", params={"b": 0}),
        lyapcert.certify("x_1' = -step_size_2*relax*grad f(x_1); x_1(0) = 1", "f: very_steep(1)", **odd),
    ]
    hostile = as_latex([Block("words", HOSTILE), Block("item", HOSTILE), Block("formula", HOSTILE)], document=False)
    body = "\n".join([*(result.latex() for result in results), hostile])
    document = results[0].latex(document=True).replace(r"\end{document}", body + "\n\\end{document}")
    (tmp_path / "proofs.tex").write_text(document, encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "proofs.tex"]
    compiled = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert compiled.returncode == 0, compiled.stdout[-2000:]


def test_a_large_constant_is_no_sum():
    result = lyapcert.Result.of(lyapcert.check(altered(NOISY, weight="1/30000000")))
    assert r"\le 3 \cdot 10^{7}\,\exp" in result.latex()


def test_the_printed_v_is_that_of_the_bound():
    """To six digits, this V is negative at a start on x^2/2."""
    result = lyapcert.certify("triple-momentum")
    printed = " ".join(result.text().partition("  V = ")[2].partition(".\n")[0].split())
    assert read_back(result, printed) == named(result.system, result.theorem.proof.lyapunov)
