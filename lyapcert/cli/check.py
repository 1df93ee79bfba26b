"""lyapcert check"""

import json
from argparse import ArgumentParser, Namespace

from lyapcert.certificate import check
from lyapcert.cli.options import add_format_arguments
from lyapcert.cli.output import printable
from lyapcert.errors import CertificateError
from lyapcert.report.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    """The options of this command."""
    parser.add_argument("certificate", help="a file from 'lyapcert certify --save', or the output of --json")
    add_format_arguments(parser)


def run(options: Namespace) -> int:
    """Print what the file proves, or why it proves nothing. Returns the exit status."""
    # A file that cannot be opened is bad input, not a verdict on a proof.
    open(options.certificate, "rb").close()
    try:
        result = Result.of(check(options.certificate))
    except CertificateError as refusal:
        verdict = {"valid": False, "reason": str(refusal)}
        print(json.dumps(verdict, indent=2) if options.json else printable(f"Invalid: {refusal}"))
        return 1
    if options.json:
        print(json.dumps({"valid": True, **result.to_dict(tight=False)}, indent=2))
    else:
        print(result.latex(document=True) if options.latex else printable(result.text()))
    return 0
