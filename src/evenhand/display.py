"""How results show themselves. `reporting` is imported only when one is shown."""

from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import altair as alt


class Displayed:
    """What prints as its summary, in a terminal or a notebook, and has charts."""

    kind: ClassVar[str]

    def __repr__(self: Any) -> str:
        from evenhand.reporting.view import summary_text

        return summary_text(self)

    def _repr_html_(self: Any) -> str:
        from evenhand.reporting.view import summary_html

        return summary_html(self)

    def charts(self: Any) -> "dict[str, alt.TopLevelMixin]":
        """This result's charts by name, as Altair objects to show, change or save."""
        from evenhand.reporting.view import altair_charts

        return altair_charts(self)
