"""How results show themselves. `reporting` is imported only when one is shown."""

from typing import ClassVar


class Result:
    """A result that prints as its summary.

    Subclasses are frozen dataclasses declared with `repr=False`. `kind` names the module in
    `reporting.summaries` that describes them.
    """

    kind: ClassVar[str]

    def __repr__(self) -> str:
        from evenhand.reporting.terminal import summary_text

        return summary_text(self)
