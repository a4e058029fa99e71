"""The words for one audit's decision, groups and people."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evenhand.counting.labels import NO_KEYS, YES_KEYS, positive_keys
from evenhand.messages import quantity, spoken
from evenhand.options import several

_PARTICIPLE = re.compile(r"[a-z]{3,}ed")
_BARE = re.compile(r"-?[0-9.]+|other|none|t|under [0-9.-]+|[0-9].*")
_UNTELLING = re.compile(r"(y_?)?(decision|pred|prediction|predicted|hat)?.?[0-9 ]*")


@dataclass(frozen=True)
class Vocabulary:
    """`options` are an audit's own."""

    options: Mapping[str, Any]

    @property
    def decided(self) -> str:
        """What happens to someone given a positive decision, as in "is denied"."""
        options = self.options
        if name := options.get("decision_name"):
            return str(name)
        column = options.get("decision") or options.get("selected_count") or ""
        values = tuple(options.get("selected", ()))
        is_yes = positive_keys(values) == YES_KEYS
        word = (column if is_yes else " ".join(values)).lower()
        telling = not _UNTELLING.fullmatch(word)
        if telling and _PARTICIPLE.fullmatch(word):
            return word
        if not options.get("adverse"):
            return "selected"
        return f"marked {column!r}" if is_yes and telling else "flagged"

    @property
    def strata(self) -> str:
        return spoken(several(self.options.get("control")))

    @property
    def counted(self) -> str:
        """What head counts are of."""
        return "rows" if self.options.get("cluster") else "people"

    def head_count(self, count: float) -> str:
        if self.options.get("cluster"):
            return quantity(count, "row")
        return quantity(count, "person", "people")

    @staticmethod
    def group(attribute: str, name: str) -> str:
        """A group's name in a sentence. One that says nothing by itself comes with its column."""
        key = name.lower()
        is_bare = key in YES_KEYS | NO_KEYS or _BARE.fullmatch(key)
        return f"'{attribute} = {name}'" if is_bare else f"'{name}'"
