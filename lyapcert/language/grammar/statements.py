"""A text cut into its statements, and a list cut into its arguments."""

from __future__ import annotations

import re

from lyapcert.errors import ProblemError
from lyapcert.language import limits
from lyapcert.language.grammar.numbers import refuse_decimal_comma
from lyapcert.language.spelling.source import Source

_BREAK = re.compile(r"[()\[\]{};,\n]|(?<!\w)(?i:and|with|where|for all|for any|forall|for|given)(?!\w)|\.(?=\s|$)")
# An equation's number, lone punctuation or a heading, which says nothing as a statement of its own.
_LABEL = re.compile(r"\([0-9]+(?:\.[0-9]+)*[a-z]?\)|[:.]*|(?i:(?:the )?initial (?:condition|value)s?:?)")
_NEXT_LINE = re.compile(r"\n([-+=*/<>]?)([^;\n]*)")
_BREAKS_PER_STATEMENT = 4  # as in ", and" before a line end and a label
_LOOK_BACK = 20  # characters before a comma, to quote the digits of its number


def _runs_on(before: str, text: str, position: int) -> bool:
    """Whether the line that starts at `position` belongs to the statement before it."""
    line = _NEXT_LINE.match(text, position)
    if not line or not before.strip():
        return False
    if re.search(r"(?:[-+=/<>]|(?<![\w^])\*)\Z", before[-2:]):
        return True
    both_whole = all(re.search(r"[=<>]", part) for part in (before, line[2]))
    return bool(line[1]) and not (line[1] in "+-" and both_whole)


def _parts_two_chains(before: str, after: str) -> bool:
    """Whether a comma between digits separates inequalities: mu>0,1<L turns round, and 0<a<1,0<b<1 has two ranges."""
    first, second = (re.findall("[<>]", re.split("[,;\n]", part, maxsplit=1)[0]) for part in (before, after))
    return bool(first and second) and (first[-1] != second[0] or len(first) == len(second) == 2)


def split(source: Source) -> list[Source]:
    """Statements end at a semicolon, a comma, a linking word, or a line end that leaves no sign hanging."""
    text, found = source.text, []
    start = depth = breaks = 0
    for match in _BREAK.finditer(text):
        sign, position = match[0], match.start()
        depth += (sign in "([{") - (sign in ")]}")
        if sign in "()[]{}" or depth > 0 or (sign == "." and text[position - 1 : position] == "."):
            continue
        breaks += 1
        limits.STATEMENTS.enforce(breaks // _BREAKS_PER_STATEMENT, source.place(*match.span()))
        between_digits = text[position - 1 : position].isdigit() and text[position + 1 : position + 2].isdigit()
        if sign == "," and between_digits and not _parts_two_chains(text[start:position], text[position + 1 :]):
            around = re.compile(r"[0-9]+,[0-9]+").search(text, max(start, position - _LOOK_BACK))
            refuse_decimal_comma(source.place(*around.span()) if around else None)
        if sign == "\n" and _runs_on(text[start:position], text, position):
            continue
        found.append(source.cut(start, position))
        start = match.end()
    found.append(source.cut(start))
    found = [statement for statement in found if not _LABEL.fullmatch(statement.text)]
    limits.STATEMENTS.enforce(len(found), source.place())
    return found


def arguments_from(source: Source, start: int) -> tuple[list[Source], int]:
    """The comma-separated texts from `start` to the bracket that closes them, and where that bracket ends."""
    pieces, depth = [], 0
    for match in re.compile(r"[()\[\]{},]").finditer(source.text, start):
        depth += (match[0] in "([{") - (match[0] in ")]}")
        if depth < 0 or (depth == 0 and match[0] == ","):
            pieces.append(source.cut(start, match.start()))
            start = match.end()
            limits.STATEMENTS.enforce(len(pieces), source.place(match.start(), start))
        if depth < 0:
            return ([] if len(pieces) == 1 and not pieces[0].text else pieces), start
    raise ProblemError("a '(' is never closed", source.place(start - 1), "Add the missing ')'.")
