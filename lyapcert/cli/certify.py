"""lyapcert certify"""

from argparse import ArgumentParser, Namespace

import lyapcert
from lyapcert.cli.options import add_output_arguments, add_problem_arguments, problem_arguments
from lyapcert.cli.output import note, progress, show_result


def add_arguments(parser: ArgumentParser) -> None:
    """The options of this command."""
    add_problem_arguments(parser)
    add_output_arguments(parser)
    add = parser.add_argument_group("the bound").add_argument
    add("--plot", metavar="FILE", help="draw the bound beside a run on a member of the class")
    add("--epsilon", type=float, metavar="NUMBER", help="also say when the bound falls below this accuracy")
    add("--initial", type=float, metavar="NUMBER", help="the value of V at the start, for --epsilon")


def run(options: Namespace) -> int:
    """Search for a theorem, and print it. Returns the exit status."""
    if (options.epsilon is None) != (options.initial is None):
        raise lyapcert.ProblemError("--epsilon and --initial go together", None, "Give both, or neither.")
    if options.plot:
        from lyapcert.report import plots

        [axes] = plots.axes_for_file(options.plot)
    result = lyapcert.certify(**problem_arguments(options), progress=progress)
    asked = options.epsilon is not None and result.cases
    accuracy = result.time_to_accuracy(options.epsilon, options.initial) if asked else None
    status = show_result(result, options)
    if accuracy:
        (note if options.json or options.latex else print)(f"  From V = {options.initial:g}, {accuracy}.")
    if options.plot:
        plots.save(result.plot(axes), options.plot)
    return status
