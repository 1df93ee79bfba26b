"""lyapcert reproduce"""

import json
from argparse import ArgumentParser, Namespace

from lyapcert.api.reproducing import reproduce
from lyapcert.cli.output import progress


def add_arguments(parser: ArgumentParser) -> None:
    """The options of this command."""
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="slides, thesis or extensions; by default, all")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: Namespace) -> int:
    """Print the published values beside the certified ones. Returns the exit status."""
    found = reproduce(*options.sources, progress=progress)
    progress("")
    print(json.dumps(found.to_dict(), indent=2) if options.json else found)
    return int(not found.passed)
