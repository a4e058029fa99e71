"""How results show themselves. `reporting` is imported only when one is shown."""

from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    import altair as alt


class Result:
    """A result that prints as its summary, in a terminal or a notebook, and has charts.

    Subclasses are frozen dataclasses declared with `repr=False`. `kind` names the modules in
    `reporting.summaries` and `reporting.charts` that describe and draw them.
    """

    kind: ClassVar[str]

    def __repr__(self) -> str:
        from evenhand.reporting.terminal import summary_text

        return summary_text(self)

    def _repr_html_(self) -> str:
        from evenhand.reporting.notebook import summary_html

        return summary_html(self)

    def charts(self) -> "dict[str, alt.TopLevelMixin]":
        """This result's charts by name, as Altair objects to show, change or save."""
        from evenhand.reporting.charts import altair_charts

        return altair_charts(self)
