"""A name that is given on its own, such as a key of `params`, in ASCII; and the name that a slip may have meant."""

from __future__ import annotations

import re
from collections.abc import Iterable

from lyapcert.errors import Place, ProblemError
from lyapcert.language.spelling.idioms import spell
from lyapcert.language.spelling.source import typed
from lyapcert.language.spelling.vocabulary import GREEK, KEYWORDS, NAME, TIME_LETTERS

_LEAST_LIKENESS = 0.7  # by difflib's measure; below it, most suggestions are unrelated words


def canonical_name(text: str) -> str:
    """The ASCII name of a parameter, a function or a noise: μ is mu, and h_t, h(t) and a[k] lose their time."""
    if not isinstance(text, str):
        raise ProblemError(f"a name must be text, not {type(text).__name__}", None, 'Write it as in "mu".')
    if text in GREEK or (len(text) == 1 and text.isascii() and text.isalpha()):
        return text
    plain = re.sub(r" ?\^?\*$", "_star", spell(text).text)
    match = re.fullmatch(rf"({NAME}) *(?:\( *([a-z]) *\)|\[ *([a-z]) *\])?", plain)
    place = Place(text, 0, len(text))
    if not match:
        raise ProblemError(f"'{typed(place)}' is not a name", place, "A name is a letter, then letters, digits or _.")
    if (argument := match[2] or match[3]) and argument not in TIME_LETTERS:
        remedy = f"Name it {match[1]}. Its value may be a formula in t or k, and in other parameters."
        raise ProblemError(f"a parameter can depend on time, but not on '{argument}'", place, remedy)
    name = re.sub(r"(?:_[tk])+$", "", match[1])
    if name.lower() in KEYWORDS:
        raise ProblemError(f"'{name}' is a word of the language", place, "Choose another name.")
    return name


def suggestion(name: str, known: Iterable[str]) -> str:
    """The sentence "Did you mean ...? " for the known name that is most like this one, or nothing."""
    from difflib import get_close_matches  # only errors need it

    by_case = {other.lower(): other for other in sorted(known)}
    close = get_close_matches(name.lower(), by_case, 1, _LEAST_LIKENESS)
    return f"Did you mean '{by_case[close[0]]}'? " if close else ""
