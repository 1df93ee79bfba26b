"""The theorem and its proof as LaTeX, and in a notebook."""

import math
import shutil
import subprocess

import pytest
from checker.test_kernel import NOISY, POLYAK, altered

import lyapcert
from lyapcert.checker.obligations import remainders
from lyapcert.exact.scalars import to_float
from lyapcert.language import read_problem, write_problem
from lyapcert.model import sentences
from lyapcert.model.sentences import weighted_sum
from lyapcert.model.syntax import walk
from lyapcert.model.system import System
from lyapcert.report.document import Block, as_latex, as_markdown
from lyapcert.report.forms import FormWriter
from lyapcert.report.latex import LatexPrinter
from lyapcert.report.proof import ProofWriter

NAMES = ["polyak", "nesterov", "high-resolution", "sde-decaying-step", "sgd", "chambolle-pock", "halpern"]
HOSTILE = r"\input{secret} $ % # & _ ^ ~ { <script>alert(1)</script> [link](x) *bold*"
HOSTILE_BLOCKS = [Block("words", (HOSTILE,)), Block("item", (HOSTILE,)), Block("formula", (sentences.named(HOSTILE),))]


def named(system, form):
    return {system.name(term): value for term, value in form.items()}


def read_back(result, text):
    system = System(read_problem(**write_problem(result.problem), lyapunov=text))
    return named(system, system.given)


def typeset(result, tree):
    return LatexPrinter(result.problem.clock).text(tree)


@pytest.mark.parametrize(
    ("plain", "latex"),
    [
        ("|x - x*|^2", r"\|x - x^\star\|^{2}"),
        ("t*|x'|^2", r"t\,\|x'\|^{2}"),
        ("|2/t*x'|^2", r"\Bigl\|\frac{2}{t}\,x'\Bigr\|^{2}"),
        ("(t + 1)^(-2/3)*|x'|^2", r"(t + 1)^{-2/3}\,\|x'\|^{2}"),
        ("<x', grad f(x)>", r"\langle x', \nabla f(x)\rangle "),
        ("2*(3/4)^3*f(x)", r"2\,\Bigl(\frac{3}{4}\Bigr)^{3}\,f(x)"),
        ("mu*my_step_size*input*f(x)", r"\mu \,\mathit{my\_step\_size}\,\mathit{input}\,f(x)"),
    ],
)
def test_formulas(plain, latex):
    params = {name: 1 for name in ("mu", "my_step_size", "input") if name in plain}
    problem = read_problem("x'' + x' + grad f(x) = 0", assume="f: convex", params=params, measure=plain)
    assert LatexPrinter("t").text(problem.measure) == latex


@pytest.mark.parametrize("name", ["polyak", "nesterov", "high-resolution", "chambolle-pock", "halpern"])
def test_the_typeset_function_means_the_same(name):
    result = lyapcert.certify(name)
    lyapunov = result.theorem.proof.lyapunov
    tree = FormWriter(result.system, result.theorem.claim.start).tree(lyapunov)
    assert read_back(result, typeset(result, tree)) == named(result.system, lyapunov)


@pytest.mark.parametrize("name", ["polyak", "nesterov", "chambolle-pock", "halpern"])
def test_the_printed_squares_add_up_to_the_remainder(name):
    result = lyapcert.certify(name)
    writer = FormWriter(result.system, result.theorem.claim.start)
    remainder = remainders(result.system, result.theorem.proof).lower_bound
    squares = weighted_sum(writer.squares(remainder) or writer.summands(remainder))
    assert read_back(result, typeset(result, squares)) == named(result.system, remainder)


def test_polyaks_proof_can_be_followed_by_hand():
    latex = lyapcert.Result.of(lyapcert.check(POLYAK)).latex()
    assert r"Strong convexity of $f$ at $x^\star$ from $x$: $G_{1} =" in latex
    assert r"-\frac{d}{dt}V - \frac{4}{3}\,V = \frac{4}{3}\,G_{1} + \frac{2}{27}\,\|x - x^\star\|^{2}" in latex


def test_only_facts_with_a_weight_are_listed():
    latex = lyapcert.certify("nesterov").latex()
    assert "G_{1}" in latex and "G_{2}" not in latex


def test_words_stay_text():
    assert r"\input" not in as_latex(HOSTILE_BLOCKS, "t", document=False)
    assert not set("<>[*$\\") & set(as_markdown(HOSTILE_BLOCKS[:2], "t"))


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
    hostile = as_latex(HOSTILE_BLOCKS, "t", document=False)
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
    """To six digits, this V would prove nothing."""
    result = lyapcert.certify("nesterov-momentum")
    printed = " ".join(result.text().partition("  V = ")[2].partition(".\n")[0].split())
    assert read_back(result, printed) == named(result.system, result.theorem.proof.lyapunov)


def formulas(result):
    blocks = ProofWriter(result.theorem).blocks()
    return [part for block in blocks for part in block.content if not isinstance(part, str)]


@pytest.mark.parametrize("name", ["ogm", "fast-gradient", "halpern", "accelerated-proximal-point"])
def test_no_step_of_a_proof_divides_by_zero_at_the_start(name):
    result = lyapcert.certify(name)
    values = [node.scalar for node in walk(*formulas(result)) if isinstance(node, sentences.Value)]
    assert values and all(math.isfinite(to_float(value, result.start)) for value in values)


def test_a_proof_with_long_numbers_is_left_to_the_certificate():
    long = "1000000000000007/3000000000000000"
    result = lyapcert.certify("gradient-flow", params={"mu": long})
    assert "The certificate holds exact weights" in result.latex()
    assert "expanding both sides" not in result.latex() and "0.666666" not in result.latex().partition("Proof")[2]


def test_the_symbols_of_itos_formula_are_defined():
    proof = lyapcert.certify("sde-decaying-step").latex().partition("Proof")[2]
    assert r"$\Sigma$ is the rate of the quadratic covariation" in proof and "Matrices have the inner product" in proof
    assert "mollifications" in proof and r"dB\|" not in proof
