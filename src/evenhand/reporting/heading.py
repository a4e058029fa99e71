"""A report's title, and the facts under it."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from evenhand import __version__
from evenhand.messages import spoken
from evenhand.reporting.blocks import Facts
from evenhand.reporting.numbers import people
from evenhand.results import Result

_MEDIAN = "the median"


def byline() -> str:
    return f"Made on {date.today().isoformat()} by evenhand {__version__}"


def facts(result: Result, first: Result) -> Facts:
    origin = result.origin
    # A set's audits differ in their options, and only its origin has them all.
    options = {**getattr(first, "options", {}), **origin.options}
    rows = getattr(result, "rows", None)
    if getattr(first, "median", None) is not None:
        options["threshold"] = _MEDIAN
    items = [
        ("Data", spoken((path.name for path in origin.files), 3)),
        ("People", rows and people(rows)),
        *_roles(options),
    ]
    return Facts([(name, value) for name, value in items if value])


def _roles(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    def named(option: str) -> str:
        value = options.get(option) or []
        return spoken(map(_written, value if isinstance(value, list | tuple) else [value]))

    def is_one_of(option: str) -> str:
        return "" if options.get("multiclass") else f" is {named(option) or 'yes (1 or true)'}"

    yield "Groups", named("groups")
    harm = ", which harms the person" * bool(options.get("adverse"))
    if options.get("threshold"):
        side = "at or " * (options["threshold"] != _MEDIAN)
        side += "below" if options.get("reverse") else "above"
        yield "Positive decision", f"{named('score')} {side} {named('threshold')}{harm}"
    elif options.get("decision") and not options.get("multiclass"):
        yield "Positive decision", f"{named('decision')}{is_one_of('selected')}{harm}"
    else:
        yield "Model's output", named("score") or named("prediction") or named("decision")
    if options.get("prediction") or options.get("multiclass"):
        yield "True value", named("label")
    elif options.get("label"):
        yield "Positive outcome", named("label") + is_one_of("positive")


def _written(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
