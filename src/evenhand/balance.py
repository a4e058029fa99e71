"""How many rows came in, how many were used, and where each of the rest went."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypedDict

from evenhand.messages import as_message, quantity, spoken

MISSING_VALUE, NO_OUTCOME, NO_WEIGHT = "missing_value", "no_outcome", "zero_count_or_weight"
OUTSIDE_SPAN, NOT_AUDITED = "outside_the_span", "nothing_to_compare"
UNKNOWN_GROUP = "unknown_group"

_BY_READER = {
    "title_row": "above the header",
    "blank_row": "blank",
    "repeated_header_row": "repeating the header",
    "footnote_row": "of footnotes",
    "totals_row": "of totals",
    "sum_of_the_others": "summing the others",
}
_WORDS = _BY_READER | {
    MISSING_VALUE: "with a missing value",
    NO_OUTCOME: "with no outcome",
    NO_WEIGHT: "with a count or weight of 0",
    UNKNOWN_GROUP: "of unknown group",
    OUTSIDE_SPAN: "outside the span",
    NOT_AUDITED: "in a part with nothing to compare",
}


class Balance(TypedDict):
    """`read` is `used` and all of `left_out`. `files_skipped` were in a folder, and not read."""

    read: int
    used: int
    left_out: dict[str, int]
    files_skipped: int


def balance_of(used: float, notes: Iterable[str] = (), **left_out: float) -> Balance:
    """`notes` are a file reader's, which say what it left out."""
    counts, skipped = Counter({why: round(count) for why, count in left_out.items()}), 0
    for note in map(as_message, notes):
        if note.kind in _BY_READER:
            counts[note.kind] += note.facts["rows"]
        skipped += note.facts["files"] if note.kind == "skipped_files" else 0
    return _balanced(round(used), counts, skipped)


def summed_balance(balances: Iterable[Balance]) -> Balance:
    used, counts, skipped = 0, Counter[str](), 0
    for each in balances:
        used, skipped = used + each["used"], skipped + each["files_skipped"]
        counts.update(each["left_out"])
    return _balanced(used, counts, skipped)


def leaving_out(balance: Balance, why: str, rows: float) -> Balance:
    """The same rows, with some more of them unused."""
    return summed_balance([balance, balance_of(-rows, (), **{why: rows})])


def is_whole(balance: Balance) -> bool:
    return not (balance["left_out"] or balance["files_skipped"])


def balance_in_words(balance: Balance, used: str = "used") -> str:
    said = f"Read {quantity(balance['read'], 'row')}, and {used} "
    rest = [f"{count:,} {_WORDS.get(why, why)}" for why, count in balance["left_out"].items()]
    said += f"{balance['used']:,}. Left out: {spoken(rest, len(rest))}." if rest else "every one."
    if skipped := balance["files_skipped"]:
        said += f" Skipped {quantity(skipped, 'file')} not named as a table."
    return said


def _balanced(used: int, counts: Mapping[str, int], skipped: int) -> Balance:
    left_out = {why: count for why, count in sorted(counts.items()) if count}
    return Balance(
        read=used + sum(left_out.values()), used=used, left_out=left_out, files_skipped=skipped
    )
