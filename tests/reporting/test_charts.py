"""Charts as Altair objects, and results in a notebook."""

import re
from xml.etree import ElementTree

import altair as alt
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reporting.samples import AWKWARD, DECIDING, MAKERS, Page, named, result
from scipy.spatial import ConvexHull

import evenhand as eh
from evenhand.reporting.charts.chart import Chart, labels, text_width
from evenhand.reporting.charts.dots import Dot, dot_plot
from evenhand.reporting.charts.scores import reachable, upper_hull

SHARES = st.integers(0, 100).map(lambda each: each / 100)


@pytest.mark.parametrize("name", ["score", "periods", "calibrator", "frontier", "comparison"])
def test_charts_are_valid_altair_objects(name):
    for chart in result(name).charts().values():
        assert isinstance(chart, alt.LayerChart | alt.FacetChart)
        assert chart.to_dict(validate=True)["title"]["text"]


def test_a_chart_can_be_changed_and_saved(tmp_path):
    chart = result("decisions").charts()["roc by g"]
    chart.properties(title="Mine", width=500).save(tmp_path / "roc.svg")
    assert ">Mine<" in (tmp_path / "roc.svg").read_text(encoding="utf-8")


def test_a_chart_holds_the_results_own_figures():
    audit = result("decisions")
    drawn = audit.charts()["tpr by g"].to_dict(validate=False)
    [rows] = drawn["datasets"].values() if "datasets" in drawn else [drawn["data"]["values"]]
    expected = audit.rates.filter(metric="tpr").select("group", "value", "low", "high").rows()
    assert [(r["name"], r["value"], r["low"], r["high"]) for r in rows] == expected


@given(st.lists(st.tuples(SHARES, SHARES), min_size=1, max_size=20))
def test_the_upper_hull_has_the_area_that_qhull_finds(points):
    x, y = upper_hull(*zip(*points, strict=True))
    assert np.trapezoid(y, x) == pytest.approx(ConvexHull([*points, (0, 0), (1, 1), (1, 0)]).volume)


def test_the_reachable_region_is_under_every_groups_hull():
    # Each group is the better one on its own side, so neither curve alone is the answer.
    roc = pl.DataFrame({"group": ["a", "b"], "fpr": [0.04, 0.49], "tpr": [0.52, 0.98]})
    edge = reachable(roc)
    assert edge[20] == pytest.approx(0.08)  # at FPR 0.04, on b's first segment
    assert edge[70] == pytest.approx(0.745)  # at FPR 0.49, on a's second


@given(st.lists(st.text("aW女 ", min_size=1, max_size=60), unique=True), st.integers(80, 330))
def test_labels_stay_distinct_and_short(names, room):
    fitted = labels([f"{'x' * 20}{name}{'y' * 20}" for name in names] + names, room)
    assert len(set(fitted.values())) == len(fitted)
    assert all(text_width(label) <= room for label in fitted.values())


def test_text_is_drawn_as_typed_beside_its_own_figure():
    names = [*AWKWARD, ".0", "\\1"]
    dots = [Dot(name, f"figure {place}", place) for place, name in enumerate(names)]
    drawing = ElementTree.fromstring(Chart("", "", "", dot_plot(dots)).to_svg())
    heights = {
        each.text: each.get("transform").split(",")[-1]
        for each in drawing.iter("{http://www.w3.org/2000/svg}text")
    }
    assert all(heights[name] == heights[f"figure {at}"] for at, name in enumerate(names))


@pytest.mark.parametrize("name", MAKERS)
def test_a_notebook_shows_the_summary_without_script(name):
    page = Page(result(name)._repr_html_())
    assert all(
        word.strip("`,") in page.text for word in repr(result(name)).split()[:9] if word != "-"
    )
    assert "table" in page.tags or name == "no subgroups"
    assert not {"script", "html", "body"} & set(page.tags)


def test_a_notebooks_styles_reach_only_the_result():
    page = Page(eh.audit(named(AWKWARD), **DECIDING)._repr_html_())
    rules = re.sub(r"/\*.*?\*/", "", "".join(page.within("style")))
    selectors = [
        each.strip() for rule in re.findall(r"([^{}]+)\{", rules) for each in rule.split(",")
    ]
    assert selectors
    assert all(each.startswith(".evenhand") for each in selectors)
    assert set(AWKWARD) <= set(page.within("th"))
    assert "mathjax_ignore" in page.html.partition(">")[0]
