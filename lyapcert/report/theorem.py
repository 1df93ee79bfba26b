"""A theorem as a document: the problem as it was understood, and the statement that the kernel returned."""

from collections.abc import Iterable

from lyapcert.checker.kernel import Theorem
from lyapcert.checker.rules.base import Bound, initial
from lyapcert.exact.linear import ZERO
from lyapcert.exact.scalars import is_constant, tree
from lyapcert.model.forms import Form
from lyapcert.model.sentences import Sentence, Value, named, sentence, weighted_sum
from lyapcert.model.syntax import Applied, Node, Operation, Problem, Relation, Symbol, walk
from lyapcert.report.bounds import laid_out
from lyapcert.report.document import Block, formula, words
from lyapcert.report.forms import FormWriter
from lyapcert.report.initial import initial_tree
from lyapcert.report.numbers import Rounding

_ROOT = "Here root(c0, ..., cn, i) is the real root of c0 + c1 x + ... + cn x^n that has i smaller ones."


def joined(formulas: list[Node]) -> Sentence:
    """The formulas with commas between them."""
    return sentence(", ".join(["{}"] * len(formulas)), *formulas)


def setting(problem: Problem) -> list[Block]:
    """The equations and values, as they were read."""
    values: list[Node] = [Relation(named(name), "=", value) for name, value in problem.params]
    clauses = [
        sentence(f"{word} {{}}", joined(found))
        for word, found in (("with", values), ("for all", list[Node](problem.region)))
        if found
    ]
    *earlier, last = problem.equations
    blocks = [words("Consider"), *(formula(one, ",") for one in earlier), formula(last, "" if clauses else ".")]
    if clauses:
        blocks.append(words(", ".join(["{}"] * len(clauses)) + ".", *clauses))
    if problem.unused:
        blocks.append(Block("words", (f"Unused, since a theorem holds for every start: {'; '.join(problem.unused)}.",)))
    return blocks


class TheoremWriter:
    """The parts of one theorem. Only the rate and the bound are ever rounded, and `rounding` tells if they were."""

    def __init__(self, theorem: Theorem) -> None:
        self.theorem, self.statement, self.system = theorem, theorem.statement, theorem.system
        self.rounding = Rounding(self.system.clock.name, theorem.claim.start)
        self.forms = FormWriter(self.system, theorem.claim.start)

    def summary(self) -> Sentence:
        """The kind of decay, its rate and what it tends to."""
        claim, floor = self.theorem.claim, self.theorem.floor
        if claim.decay is None:
            return ("no decay",)
        kind: Sentence = ("finite time",)
        if claim.decay != "finite_time":
            kind = sentence(f"{claim.decay} rate {{}}", self.rounding(Value(claim.rate, "down")))
        if claim.logarithm:
            kind += (", with a logarithm",)
        if floor:
            noise = "noise " * self.system.dynamics.stochastic
            kind += sentence(f", down to the {noise}floor {{}}", self.rounding(Value(floor, "up")))
        return kind

    def assumptions(self) -> list[Block]:
        """Every hypothesis."""
        return [words("Assume the following."), *(Block("item", stated) for stated in self.statement.hypotheses)]

    def bound(self) -> Bound:
        """In the initial data where they are short. A random start keeps V(start), which stands for its expectation."""
        is_fixed = not self.system.dynamics.stochastic and list(self.statement.functions) == ["V"]
        return laid_out(self.theorem, self.rounding, initial_tree(self.theorem) if is_fixed else None)

    def inequality(self) -> Node:
        """measure <= bound"""
        return Relation(self.statement.measure, "<=", self.bound().tree)

    def conclusion(self) -> list[Block]:
        """The bound, and the functions that it rests on."""
        bound, statement = self.bound(), self.statement
        claimed = Relation(statement.measure, "<=", bound.tree)
        blocks = [words("Then every solution satisfies"), formula(claimed, "for {},", statement.since)]
        if bound.arrival:
            arrival = Relation(Symbol("clock", self.system.clock.name), "=", bound.arrival)
            blocks += [words("and the bound is zero from"), formula(arrival, ",")]
        in_bound = any(isinstance(node, Applied) and node.name in statement.functions for node in walk(bound.tree))
        return blocks + self._functions(in_bound) + self._rescaling()

    def _functions(self, in_bound: bool) -> list[Block]:
        """They are printed exactly: where V is nearly singular, six digits can make its first value negative."""
        functions, first = self.statement.functions, initial("V", self.theorem.claim.start)
        definitions = [Relation(named(name), "=", self.forms.tree(form)) for name, form in functions.items()]
        if in_bound and not all(map(is_constant, functions["V"].values())) and (data := initial_tree(self.theorem)):
            definitions.append(Relation(first, "=", weighted_sum([data])))
        *earlier, last = definitions
        blocks = [words("where" if in_bound else "by the Lyapunov function")]
        blocks += [*(formula(definition, ",") for definition in earlier), formula(last, ".")]
        if in_bound and "V" in self.system.dynamics.orders:
            blocks.append(words("Where it stands for a number, {} is this function and not the state.", first))
        return blocks + self._notation(functions.values())

    def _notation(self, forms: Iterable[Form]) -> list[Block]:
        """What root(...) means, where an exact coefficient needs it."""
        trees = (tree(coefficient) for form in forms for coefficient in form.values())
        if not any(isinstance(node, Operation) and node.operator == "root" for node in walk(*trees)):
            return []
        return [words(_ROOT)]

    def _rescaling(self) -> list[Block]:
        """The search may multiply a given V by a number or a function of time."""
        given, found = self.system.given, self.theorem.proof.lyapunov
        if not given or given == found:
            return []
        factor = found.get(min(given), ZERO) / given[min(given)]
        if given * factor == found:
            return [words("This is the given function times {}.", Value(factor))]
        return [words("This is the given function with other coefficients.")]
