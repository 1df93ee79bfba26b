"""lyapcert tune"""

from argparse import ArgumentParser, Namespace
from typing import Any

from lyapcert.api.sweeping import sweep
from lyapcert.api.tuning import tune
from lyapcert.api.varying import Interrupted, family_of
from lyapcert.cli.options import add_output_arguments, add_problem_arguments, assignments, problem_arguments
from lyapcert.cli.output import note, printable, progress, show_result
from lyapcert.errors import Place, ProblemError
from lyapcert.exact.scalars import text, to_float
from lyapcert.language import canonical_name
from lyapcert.report import plots
from lyapcert.report.result import Result
from lyapcert.studies.tune.landscape import Axis

_SLICE = 40


def add_arguments(parser: ArgumentParser) -> None:
    """The options of this command."""
    add_problem_arguments(parser)
    parser.add_argument(
        "--over", action="append", required=True, metavar="NAME=LOW:HIGH", help="a range; may be repeated"
    )
    parser.add_argument(
        "--objective",
        default="rate",
        metavar="rate|floor|TIME",
        help="the best rate, which is the default; the least noise floor; or the least bound at a time",
    )
    parser.add_argument("--plot", metavar="FILE", help="draw the rate along each parameter through the best point")
    add_output_arguments(parser)


def run(options: Namespace) -> int:
    """Search the box, and print the best theorem. Returns the exit status."""
    arguments, over = problem_arguments(options), {}
    for name, span in assignments(options.over, "--over").items():
        over[name] = span.split(":")
        if len(over[name]) != 2 or not all(map(str.strip, over[name])):
            raise ProblemError("a range is LOW:HIGH", Place(span, 0, len(span)), "Write it as --over b=0.1:4.")
    panels = plots.axes_for_file(options.plot, len(over)) if options.plot else []
    try:
        result = tune(**arguments, over=over, objective=options.objective, progress=progress)
    except Interrupted as interruption:
        if interruption.result:
            _show(interruption.result, "Best so far", over, options)
        raise
    status = _show(result, "Best found", over, options)
    if panels:
        _draw_slices(panels, result, arguments, over)
        plots.save(panels[0], options.plot)
    return status


def _chosen(result: Result, over: dict[str, list[str]]) -> dict[str, str]:
    return {name: result.params[name] for name in map(canonical_name, over)}


def _show(result: Result, title: str, over: dict[str, list[str]], options: Namespace) -> int:
    progress("")
    values = ", ".join(f"{name} = {value}" for name, value in _chosen(result, over).items())
    line = f"{title}: {values}" if result.decay else f"No rate was found in the box. The most stable point is {values}."
    if options.json or options.latex:
        note(line)
    else:
        print(printable(line), end="\n\n")
    return show_result(result, options)


def _draw_slices(panels: list[Any], result: Result, arguments: dict[str, Any], over: dict[str, list[str]]) -> None:
    chosen, given = _chosen(result, over), {key: value for key, value in arguments.items() if key != "dynamics"}
    family = family_of(arguments["dynamics"], over, given, "")
    for axes, name, ends in zip(panels, chosen, over.values(), strict=True):
        axis = Axis(*(family.number(end, name) for end in ends))
        values = [text(axis.simplest(index / _SLICE, 0.2 / _SLICE)) for index in range(_SLICE + 1)]
        grid = {other: [value] for other, value in chosen.items()} | {name: [*values, chosen[name]]}
        sweep(**arguments, over=grid, progress=progress).plot(axes)
        if result.rate is not None:
            plots.mark_optimum(
                axes, to_float(family.number(chosen[name], name)), result.rate, f"best found: {name} = {chosen[name]}"
            )
        axes.label_outer()
    progress("")
