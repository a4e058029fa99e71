"""The `evenhand` command: its subcommands, and its exit status."""

import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter, UnknownOptionError

from evenhand import __version__
from evenhand.cli import config
from evenhand.cli.output import warn
from evenhand.errors import EvenhandError, InputError
from evenhand.options import OPTION_HINTS
from evenhand.reporting.render.flags import for_command

BAD_INPUT = 2
UNEXPECTED = 70
INTERRUPTED = 130
BROKEN_PIPE = 141
TERMINATED = 143

# Each is the function or App named `command` in the module of its name, imported when called.
COMMANDS = {
    "demo": "Audit, explain and repair a model on the UCI Adult data.",
    "audit": "Measure independence, separation and sufficiency.",
    "explain": "Find what is left of a gap after controls, and what drives it.",
    "subgroups": "Search for the subgroups in which a model does worst.",
    "repair": "Find the cheapest thresholds that meet a criterion.",
    "alternatives": "Search for a less discriminatory model that needs no group.",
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
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
for position, (name, summary) in enumerate(COMMANDS.items()):
    app.command(f"evenhand.cli.{name}:command", name=name, help=summary, sort_key=position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Return 0 when done, 1 for an unmet `--require`, 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    given = list(sys.argv[1:] if arguments is None else arguments)
    try:
        if sys.stdout is None:
            raise InputError("Standard output is closed. To discard it, send it to /dev/null.")
        given, app.config = config.split_config(given, COMMANDS)
        with _ending_tidily():
            status = int(app(given, print_error=False, exit_on_error=False) or 0)
        sys.stdout.flush()
        return status
    except EvenhandError as error:
        warn(for_command(str(error), _flags_of(given)))
        return BAD_INPUT
    except CycloptsError as error:
        warn(_usage_error(error))
        return BAD_INPUT
    except OSError as error:
        # Python would complain again when it flushes at exit.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # the reader has gone, as `head` does
            return BROKEN_PIPE
        warn(f"Cannot use {error.filename or 'standard output'}: {error.strerror or error}.")
        return BAD_INPUT
    except _Terminated:
        return TERMINATED
    except KeyboardInterrupt:
        return INTERRUPTED
    except BaseException as error:  # a panic in a library is no Exception
        if isinstance(error, SystemExit):
            raise
        traceback.print_exc()
        warn("That was an unexpected failure. Please report it, with the lines above.")
        return UNEXPECTED


class _Terminated(KeyboardInterrupt):
    """SIGTERM. Libraries know to let an interrupt through."""


@contextmanager
def _ending_tidily() -> Iterator[None]:
    """Have SIGTERM unwind the stack, so that half-written files are removed."""

    def terminate(*_: object) -> NoReturn:
        raise _Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _flags_of(arguments: Sequence[str]) -> set[str]:
    command = app.parse_commands(list(arguments))[1][-1]
    if command.default_command is None:
        return set()
    return {name for each in command.assemble_argument_collection() for name in each.names}


def _usage_error(error: CycloptsError) -> str:
    if isinstance(error, UnknownOptionError):
        flag = (error.token.keyword or error.token.value).partition("=")[0]
        if hint := OPTION_HINTS.get(flag.lstrip("-").replace("-", "_")):
            return f"Unknown option: {flag}.{hint}"
    if isinstance(error, MissingArgumentError) and error.argument:
        return f"{error.argument.name} is missing, or has no value. --help says what to give."
    return str(error)
