"""Options as the command line spells them."""

import re

_COMMANDS = ("audit", "calibrate", "frontier", "repair")
_RENAMED = {"groups": "group", "n_jobs": "jobs"}
_OPTION = re.compile(r"(?<!')`([a-z][a-z_]*)(?:=([^`\s]+))?`")


def flag(option: str) -> str:
    return "--" + _RENAMED.get(option, option).replace("_", "-")


def with_flags(text: str) -> str:
    """Rewrite the options that a message names in backticks, such as `min_group=30`."""

    def rewritten(match: re.Match[str]) -> str:
        option, value = match.groups()
        if option in _COMMANDS:
            return f"`evenhand {option}`"
        if value == "False":
            return flag(f"no_{option}")
        return (
            flag(option)
            if value in (None, "True")
            else f"{flag(option)} {value.replace('None', 'none')}"
        )

    return _OPTION.sub(rewritten, text)
