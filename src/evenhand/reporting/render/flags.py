"""Options as the command line spells them."""

import re
from collections.abc import Collection

from evenhand.messages import Message, respell_options

_COMMANDS = ("audit", "calibrate", "explain", "frontier", "repair", "subgroups")
_RENAMED = {
    "groups": "group",
    "n_jobs": "jobs",
    "metrics": "metric",
    "controls": "control",
    "features": "feature",
}


_IN_WORDS = {
    "sensitive_features": "the group column",
    "cv": "the split",
    "estimator": "the learner",
}


def flag(option: str) -> str:
    return "--" + _RENAMED.get(option, option).replace("_", "-")


def with_flags(text: str) -> str:
    """Rewrite the options that a message marks, such as `min_group=30`."""
    return respell_options(text.replace("`summary(full=True)`", "`full`"), _as_flag)


def _as_flag(option: str, value: str | None) -> str:
    if option in _COMMANDS:
        return f"`evenhand {option}`"
    if value == "False":
        return flag(f"no_{option}")
    if value in (None, "True"):
        return flag(option)
    return f"{flag(option)} {'none' if value == 'None' else value}"


def for_command(text: str, flags: Collection[str]) -> str:
    """Leave out advice on flags that a command does not have, since errors serve every command."""

    def exists(option: str) -> bool:
        return option in _COMMANDS or flag(option) in flags or not flags

    def spell(option: str, value: str | None) -> str:
        if exists(option):
            return f"`{option}`" if value is None else f"`{option}={value}`"
        return _IN_WORDS.get(option, option.replace("_", " "))

    first, *rest = re.split(r"(?<=\.) (?=[A-Z])", text)
    useful = [
        each
        for each in rest
        if any(map(exists, Message(each).options)) or not Message(each).options
    ]
    return respell_options(" ".join([first, *(useful or rest)]), spell)
