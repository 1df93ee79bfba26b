"""One document in three media: the terminal, LaTeX and a notebook."""

import re
import textwrap
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Literal, NamedTuple

from lyapcert.model.sentences import Sentence, sentence
from lyapcert.model.syntax import Node, Operation, Relation
from lyapcert.report.latex import LatexPrinter, escaped
from lyapcert.report.text import TextPrinter

_WIDTH = 100
_ONE_LINE = 70
"""Characters of plain text in a formula that surely fits one line of a LaTeX page."""
_GLUE = "\N{NO-BREAK SPACE}"
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2.5cm]{geometry}
\usepackage{amsmath,amssymb}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5ex}
\begin{document}
"""


class Block(NamedTuple):
    """A paragraph. A formula's `content` is its tree, and then the words that follow it on its line."""

    kind: Literal["heading", "words", "item", "formula", "break", "verbatim"]
    content: Sentence = ()


BREAK = Block("break")


def words(template: str, *formulas: Node | Sentence) -> Block:
    """A paragraph of words, with formulas in its slots."""
    return Block("words", sentence(template, *formulas))


def formula(tree: Node, tail: str = "", *formulas: Node) -> Block:
    """A formula on a line of its own, with a punctuation mark or some words after it."""
    return Block("formula", (tree, *sentence(tail, *formulas)))


def as_terminal(blocks: Iterable[Block], clock: str) -> str:
    """Plain text, in which lines break between words and between the terms of a long sum."""
    printer, lines = TextPrinter(clock), list[str]()

    def plain(content: Sentence, blank: str = " ") -> str:
        return "".join(part if isinstance(part, str) else printer.text(part).replace(" ", blank) for part in content)

    for kind, content in blocks:
        if kind == "formula":
            *earlier, last = _folded(content[0], printer)
            tail = plain(content[1:])
            lines += [*earlier, last + (f"   {tail}" if len(tail) > 1 else tail)]
        elif kind == "verbatim":
            lines.append(textwrap.indent(plain(content), "  "))
        elif kind in ("heading", "break"):
            lines += [plain(content), ""] if content else [""]
        else:
            indent = "    - " if kind == "item" else "  "
            wrapper = textwrap.TextWrapper(_WIDTH, indent, " " * len(indent), break_long_words=False)
            wrapper.break_on_hyphens = False
            lines.append(wrapper.fill(plain(content, _GLUE)).replace(_GLUE, " "))
    return "\n".join(lines).rstrip()


def _folded(tree: Node | str, printer: TextPrinter) -> list[str]:
    """A long sum on the right of a relation breaks before a sign."""
    match tree:
        case Relation(right=Operation(operator="sum", operands=(first, *rest))):
            lines = [f"      {printer.text(Relation(tree.left, tree.sign, first))}"]
            for term in rest:
                piece = printer.signed(term)
                if len(lines[-1]) + len(piece) >= _WIDTH:
                    lines.append(" " * 9)
                lines[-1] += f" {piece}"
            return lines
    return [f"      {tree if isinstance(tree, str) else printer.text(tree)}"]


def _mixed(content: Sentence, clock: str, escape: Callable[[str], str]) -> str:
    printer = LatexPrinter(clock)
    return "".join(escape(part) if isinstance(part, str) else f"${printer.text(part).strip()}$" for part in content)


def _displayed(content: Sentence, clock: str) -> str:
    printer = LatexPrinter(clock)
    head, *tail = (rf"\text{{{escaped(part)}}}" if isinstance(part, str) else printer.text(part) for part in content)
    return head + (r"\qquad " if len(tail) > 1 else "") + "".join(tail)


def as_latex(blocks: Iterable[Block], clock: str, document: bool) -> str:
    """A fragment that needs amsmath and amssymb, or a whole document."""
    lines = []
    for kind, group in groupby(blocks, lambda block: block.kind):
        found = [_latex_block(block, clock) for block in group]
        lines += [r"\begin{itemize}", *found, r"\end{itemize}"] if kind == "item" else found
    body = "\n".join(lines)
    return f"{_PREAMBLE}{body}\n\\end{{document}}" if document else body


def _latex_block(block: Block, clock: str) -> str:
    if block.kind == "formula":
        if len(as_terminal([block], clock).strip()) <= _ONE_LINE:
            return rf"\[ {_displayed(block.content, clock)} \]"
        # TeX breaks a formula by itself only where it runs in the text.
        opening = r"\begin{quote}\raggedright\lineskip=1ex\lineskiplimit=1ex"
        return f"{opening}\n$\\displaystyle {_displayed(block.content, clock)}$\n\\end{{quote}}"
    text = _mixed(block.content, clock, _with_accents)
    return {"heading": rf"\paragraph{{{text}.}}", "item": rf"\item {text}"}.get(block.kind, text)


def _with_accents(text: str) -> str:
    return escaped(text).replace("Ito's", r"It\^o's").replace("Lojasiewicz", r"\L{}ojasiewicz")


def as_markdown(blocks: Iterable[Block], clock: str) -> str:
    """For a notebook, with the formulas in LaTeX."""
    paragraphs = []
    for block in blocks:
        if block.kind == "formula":
            text = f"$${_displayed(block.content, clock)}$$"
        elif block.kind == "verbatim":
            text = textwrap.indent(as_terminal([block], clock), "  ")
        else:
            text = _mixed(block.content, clock, _markdown_escaped)
        paragraphs.append({"heading": f"**{text}.**", "item": f"- {text}"}.get(block.kind, text))
    return "\n\n".join(filter(None, paragraphs))


def _markdown_escaped(text: str) -> str:
    return re.sub(r"[^\w ,.;:()'/=+-]|_", lambda sign: f"&#{ord(sign[0])};", text)
