"""How results show themselves. `reporting` is imported only when one is shown."""

from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import altair as alt


class Displayed:
    """What prints as its summary, in a terminal or a notebook, and has charts."""

    kind: ClassVar[str]

    @property
    def view_name(self) -> str:
        """Its module in `reporting.views`."""
        return self.kind

    def summary(self: Any, *, full: bool = False, show_small: bool = False) -> str:
        """What printing this shows.

        Args:
            full: give every finding and table of an audit, and not just the first screen.
            show_small: give the figures of groups of fewer than 5 people.
        """
        from evenhand.reporting.view import summary_text

        return summary_text(self, full=full, show_small=show_small)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self: Any) -> str:
        from evenhand.reporting.view import summary_html

        return summary_html(self)

    def charts(self: Any, *, show_small: bool = False) -> "dict[str, alt.TopLevelMixin]":  # noqa: UP037
        """This result's charts by name, as Altair objects to show, change or save."""
        from evenhand.reporting.view import altair_charts

        return altair_charts(self, show_small=show_small)
