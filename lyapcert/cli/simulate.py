"""The command `lyapcert simulate`."""

import json
import re
from argparse import ArgumentParser, Namespace
from typing import Any

from lyapcert.api.simulating import simulate
from lyapcert.cli.options import add_problem_arguments, problem_arguments
from lyapcert.cli.output import printable
from lyapcert.errors import ProblemError
from lyapcert.report import plots
from lyapcert.studies.functions import NAMED


def add_arguments(parser: ArgumentParser) -> None:
    """Those of a problem, and the options of the run."""
    add_problem_arguments(parser)
    add = parser.add_argument_group("the run").add_argument
    add("--function", action="append", metavar="[NAME=]TEXT", help=f"slowest, {', '.join(NAMED)}; as in 'power(4)'")
    add("--initial", action="append", metavar="[STATE=]1,2", help="the starting point")
    add("--noise", action="append", metavar="[NAME=]TEXT", help="a total variance, or 'batch(8)'")
    add("--dim", type=int, metavar="N", help="the dimension; 10 by default")
    add("--begin", type=float, metavar="TIME", help="the first time or count; by default where the theorem starts")
    add("--until", type=float, metavar="TIME", help="the last time or count")
    add("--steps", type=int, metavar="N", help="the least steps of an SDE, or the most for a flow")
    add("--paths", type=int, metavar="N", help="of a run with noise; 200 by default")
    add("--seed", type=int, default=0, metavar="N", help="of a run with noise; 0 by default")
    add("--no-bound", action="store_true", help="run the equations without searching for a theorem")
    add("--plot", metavar="FILE", help="draw the measure, V and the bound")
    add("--json", action="store_true", help="print the arrays as JSON")


def run(options: Namespace) -> int:
    """Exits with 1 if the run failed, or if a bound was asked for and there is none."""
    panels = plots.axes_for_file(options.plot) if options.plot else []
    initial = _named(options.initial, "--initial")
    simulation = simulate(
        **problem_arguments(options),
        **{name: getattr(options, name) for name in ("dim", "begin", "until", "steps", "paths", "seed")},
        function=_named(options.function, "--function"),
        noise=_named(options.noise, "--noise"),
        initial={name: _vector(x) for name, x in initial.items()} if isinstance(initial, dict) else _vector(initial),
        bound=not options.no_bound,
    )
    print(json.dumps(simulation.to_dict()) if options.json else printable(str(simulation)))
    for axes in panels:
        plots.save(simulation.plot(axes), options.plot)
    return int(bool(simulation.failure) or (simulation.bound is None and not options.no_bound))


def _named(texts: list[str] | None, option: str) -> Any:
    """One bare value, or values by name. An '=' within brackets belongs to the value."""
    found: dict[str, str] = {}
    for text in texts or ():
        if not (match := re.fullmatch(r"([^=(]+)=(.+)", text)):
            if len(texts or ()) == 1:
                return text
            raise ProblemError(f"a repeated {option} takes NAME=VALUE")
        if found.setdefault(match[1].strip(), match[2]) != match[2]:
            raise ProblemError(f"{option} gives {match[1][:60]!r} twice", None, "Keep one of them.")
    return found or None


def _vector(text: str | None) -> Any:
    """Coordinates are separated by commas. One number stands for all of them."""
    return text.split(",") if text and "," in text else text
