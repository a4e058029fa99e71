"""A report's title, and the facts under it."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from evenhand import __version__
from evenhand.formatting import people
from evenhand.messages import spoken
from evenhand.reporting.blocks import Facts
from evenhand.results import Result


def byline() -> str:
    return f"Made on {date.today().isoformat()} by evenhand {__version__}"


def facts(result: Result, first: Result) -> Facts:
    origin = result.origin
    # A set's audits differ in their options, and only its origin has them all.
    options = {**getattr(first, "options", {}), **origin.options}
    rows, counts_people = getattr(result, "rows", None), not options.get("cluster")
    if not hasattr(result, "rows") and result.balance:
        rows, counts_people = result.balance["used"], False
    clusters = getattr(result, "clusters", None)
    if "model" in getattr(result, "by", ()):  # each has its own count
        rows = None
    items = [
        ("Data", spoken((path.name for path in origin.files), 3)),
        ("People" if counts_people else "Rows", rows and people(rows)),
        ("People", clusters and people(clusters)),
        *roles_in_words(options),
    ]
    return Facts([(name, value) for name, value in items if value])


def roles_in_words(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    def named(option: str) -> str:
        value = options.get(option) or []
        value = list(value.values()) if isinstance(value, Mapping) else value
        return spoken(map(_written, value if isinstance(value, list | tuple) else [value]))

    def is_one_of(option: str) -> str:
        return (
            ""
            if options.get("multiclass")
            else f" is {' or '.join(options.get(option) or ['yes'])}"
        )

    yield "Groups", named("groups")
    harm = ", which harms the person" if options.get("adverse") else ""
    if options.get("threshold"):
        side = "at or below" if options.get("reverse") else "at or above"
        yield "Positive decision", f"{named('score')} {side} {named('threshold')}{harm}"
    elif options.get("decision") and not options.get("multiclass"):
        yield "Positive decision", f"{named('decision')}{is_one_of('selected')}{harm}"
    elif options.get("selected_count"):
        yield "Positive decision", f"{named('selected_count')}, out of {named('count')}{harm}"
    elif options.get("amount"):
        yield "Amount", named("amount")
    else:
        yield "Model's output", named("score") or named("prediction") or named("decision")
    if (
        options.get("prediction")
        or options.get("multiclass")
        or isinstance(options.get("score"), Mapping)
    ):
        yield "True value", named("label")
    elif options.get("label"):
        yield "Positive outcome", named("label") + is_one_of("positive")
    yield "Controls", named("controls")
    yield "Separately by", named("by")
    yield "Features", named("features")


def _written(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
