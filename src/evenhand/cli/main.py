"""The `evenhand` command: its subcommands, and its exit status."""

import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from evenhand import __version__
from evenhand.cli import config
from evenhand.cli.output import warn
from evenhand.errors import EvenhandError

BAD_INPUT = 2
INTERRUPTED = 130
BROKEN_PIPE = 141

# Each is the function or App named `command` in the module of its name, imported when called.
COMMANDS = {
    "demo": "Audit and repair a model on the UCI Adult data.",
    "audit": "Measure independence, separation and sufficiency.",
    "repair": "Find the cheapest thresholds that meet a criterion.",
    "calibrate": "Make a score mean the same in every group.",
    "frontier": "Show what each tolerance, or each single cut-off, costs.",
    "apply": "Add a policy's or a calibrator's columns to a table.",
    "export": "Write a policy or a calibrator as SQL.",
    "tally": "Count a batch once, to audit or repair later.",
    "compare": "Train with each method of repair, and compare them.",
    "rec": "Train, serve and audit a recommender.",
}

app = App(
    name="evenhand",
    help="Measure whether a model treats groups alike, and repair it.",
    help_epilogue=config.HELP,
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for position, (name, summary) in enumerate(COMMANDS.items()):
    app.command(f"evenhand.cli.{name}:command", name=name, help=summary, sort_key=position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Return 0 when done, 1 for an unmet `--require`, 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        arguments, app.config = config.split_config(
            sys.argv[1:] if arguments is None else arguments, COMMANDS
        )
        status = int(app(arguments, print_error=False, exit_on_error=False) or 0)
        sys.stdout.flush()
        return status
    except (EvenhandError, CycloptsError) as error:
        warn(str(error))
        return BAD_INPUT
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except KeyboardInterrupt:
        return INTERRUPTED
