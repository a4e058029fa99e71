"""The `evenhand` command: its subcommands, and its exit status."""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from evenhand.errors import EvenhandError
from evenhand.reporting.terminal import printable

BAD_INPUT = 2
INTERRUPTED = 130

# Each is the function or App named `command` in the module of its name, imported when called.
COMMANDS = ("demo", "audit", "repair", "calibrate", "frontier", "apply", "export", "compare", "rec")

app = App(
    name="evenhand",
    help="Measure whether a model treats groups alike, and repair it.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for position, name in enumerate(COMMANDS):
    app.command(f"evenhand.cli.{name}:command", name=name, sort_key=position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Return 0 when done, 1 for an unmet `--require`, 2 for bad input."""
    try:
        return int(app(arguments, print_error=False, exit_on_error=False) or 0)
    except (EvenhandError, CycloptsError) as error:
        print(f"evenhand: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
