"""`--config FILE.toml`: any command's options, in a file."""

import argparse
import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from cyclopts.config import Dict

from evenhand.errors import InputError
from evenhand.options import several

HELP = (
    "Every command takes --config FILE.toml, which holds its options under their flags' names. "
    "Those in a section such as [audit] are for that command alone, and flags override the file."
)


def split_config(
    arguments: Sequence[str], commands: Collection[str]
) -> tuple[list[str], list[Dict]]:
    """The other arguments, and the options that a named file holds for their command."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--config", type=Path)
    try:
        known, rest = parser.parse_known_args(arguments)
    except argparse.ArgumentError as error:
        raise InputError("--config needs the name of a TOML file.") from error
    if not known.config:
        return rest, []
    try:
        section = tomllib.loads(known.config.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"Cannot read {known.config} as TOML in UTF-8: {cause}.") from error
    options = {name: value for name, value in section.items() if name not in commands}
    for word in rest[:2]:  # as in `rec train`
        section = section.get(word, {}) if isinstance(section.get(word), dict) else {}
        options |= {name: value for name, value in section.items() if _is_option(word, value)}
    options |= options.pop("disclosure", {})
    flags = {name.replace("_", "-"): _as_typed(name, value) for name, value in options.items()}
    return rest, [Dict(flags, use_commands_as_keys=False, source=str(known.config))]


def _is_option(command: str, value: Any) -> bool:
    return command != "rec" or not isinstance(value, dict)  # only rec has subsections


def _as_typed(name: str, value: Any) -> Any:
    """A value as it would follow its flag."""
    if isinstance(value, list):
        return [_as_typed(name, each) for each in value]
    if not isinstance(value, dict):
        return value if isinstance(value, bool) else str(value)
    inner = {key: each for key, each in value.items() if not isinstance(each, dict)}
    inner |= {
        f"{key}:{new}": old
        for key, each in value.items()
        if isinstance(each, dict)
        for new, old in each.items()
    }
    return [f"{key}={','.join(map(str, several(each)))}" for key, each in inner.items()]
