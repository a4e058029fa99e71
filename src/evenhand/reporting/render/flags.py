"""Options as the command line spells them."""

from evenhand.messages import respell_options

_COMMANDS = ("audit", "calibrate", "frontier", "repair")
_RENAMED = {"groups": "group", "n_jobs": "jobs", "metrics": "metric"}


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
