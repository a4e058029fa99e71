"""What reports say."""

import re

import polars as pl
import pytest
from reporting.samples import AWKWARD, DECIDING, MAKERS, long_names, named, result
from tables import DECIDED, SCORED, counts, scored, selections

import evenhand as eh
from evenhand.reporting import report as writer

SELECTIONS = {"groups": "g", "decision": "d", "count": "n"}
ENDING = ["Method", "Rows left out, and other notes", "The input", "Review"]


@pytest.mark.parametrize("name", [name for name in MAKERS if not name.startswith("law")])
def test_every_result_has_a_whole_report(name, report):
    page = report(result(name))
    headings = page.within("h2")
    assert (headings[0], headings[-4:]) == ("Findings", ENDING)
    assert "What to do next" in page.within("h3")
    assert page.tags.count("svg") == len(result(name).charts()) > 0
    assert "table" in page.tags or name == "no subgroups"
    assert "Signature" in page.text
    assert not re.search(r"\b(None|nan|NaN|null)\b|`", page.text)
    assert not {"script", "img", "iframe", "a"} & set(page.tags)


@pytest.mark.usefixtures("undrawn")
class TestFindings:
    def test_they_give_the_groups_the_size_and_the_certainty(self, report):
        # ProPublica's COMPAS counts.
        table = counts({"Black": (1369, 805, 532, 990), "White": (505, 349, 461, 1139)})
        audit = eh.audit(table, **DECIDED, count="n", adverse=True, reference="White")
        opening = report(audit).text.partition("What to do next")[0]
        assert "which harms the person" in opening
        assert (
            "The false positive rate is 1.9 times as high for 'Black' as for 'White', 44.8% "
            "against "
            "23.5%. That is beyond chance (1.7 to 2.2; p < 0.001). Separation (equalized odds) is "
            "not met: the limit is 1.25 times."
        ) in opening

    def test_a_small_gap_that_fails_on_its_ratio_says_so(self, report):
        audit = eh.audit(selections({"A": (1570, 24350), "B": (2350, 24350)}), **SELECTIONS)
        assert "0.67 times as often" in report(audit).text.partition("What to do next")[0]

    @pytest.mark.parametrize(
        ("groups", "advice", "not_advised"),
        [
            ({"A": (500, 10_000), "B": (2000, 10_000)}, "Explain the difference", "Keep checking"),
            ({"A": (10, 20), "B": (11, 20)}, "as passes", "Explain the difference"),
            ({"A": (5000, 10_000), "B": (5010, 10_000)}, "Keep checking", "as passes"),
        ],
    )
    def test_advice_follows_the_verdict(self, groups, advice, not_advised, report):
        text = report(eh.audit(selections(groups), **SELECTIONS)).text
        assert advice in text
        assert not_advised not in text

    def test_a_reversal_is_on_the_first_page(self, report):
        easy = selections({"F": (90, 100), "M": (720, 900)}).with_columns(dept=pl.lit("easy"))
        hard = selections({"F": (270, 900), "M": (20, 100)}).with_columns(dept=pl.lit("hard"))
        audit = eh.audit(pl.concat([easy, hard]), **SELECTIONS, control="dept")
        findings, _, advice = report(audit).text.partition("What to do next")
        assert "reverses the overall difference" in findings
        assert advice.startswith("Decide whether dept is a fair reason")

    def test_leaving_out_a_group_that_changes_a_finding_is_on_the_first_page(self, report):
        table = selections({"A": (2500, 5000), "B": (2490, 5000), "C": (5, 100)})
        opening = report(eh.audit(table, **SELECTIONS, min_share=0.02)).text.partition("What to")[0]
        assert "Left out as too small" in opening
        assert "'C' would also be under four-fifths" in opening

    def test_rows_left_out_are_listed_with_the_reason(self, report):
        missing = pl.when(pl.col("id") >= 7)
        table = scored(500).with_columns(s=missing.then("s"))
        notes = report(eh.audit(table, **DECIDING, drop_missing=True)).text.rpartition(ENDING[1])[2]
        assert notes.startswith("Read 500 rows, and used 493. Left out: 7 with a missing value.")
        assert "Read 3,000 rows, and used every one." in report(result("decisions")).text

    def test_a_job_with_nothing_to_compare_counts_as_left_out(self, report):
        job = pl.when(pl.col("g") == "g0", pl.col("id") < 50).then(pl.lit("lone"))
        table = scored(500).with_columns(job=job.otherwise(pl.lit("mixed")))
        page = report(eh.audit(table, **DECIDING, by="job"))
        assert "Not audited" in page.within("h2")
        assert "lone" in page.text.rpartition(ENDING[1])[2]


@pytest.mark.parametrize(
    "groups",
    [
        {"A": (0, 0, 5, 5), "B": (0, 0, 3, 9)},  # no one is selected
        {"A": (0, 4, 0, 5), "B": (3, 2, 3, 9)},  # a group has no positive outcomes
        {"A": (1, 0, 0, 0), "B": (1, 0, 0, 0), "?": (1, 1, 1, 1)},
    ],
)
def test_undefined_figures_are_reported_as_such(groups, report):
    table = counts(groups).with_columns(s=pl.col("d") * 0.5)
    for options in (DECIDED, SCORED, DECIDING):
        page = report(eh.audit(table, **options, count="n"))
        assert "undefined" in page.text.partition("What to do next")[0] or options is SCORED
        assert "NaN" not in page.html


class TestSize:
    def test_forty_long_names_are_all_shown(self, report):
        names = long_names(40)
        page = report(eh.audit(named(names, 20_000), groups="g", decision="d"))
        assert set(names) <= set(page.within("th"))
        assert len({text for text in page.within("text") if "…" in text}) >= 40

    def test_two_thousand_groups_fit_and_the_extremes_are_kept(self, report):
        sizes = dict.fromkeys(long_names(1999), (100, 200)) | {"the smallest": (0, 50)}
        page = report(eh.audit(selections(sizes), **SELECTIONS))
        assert len(page.html.encode()) < 300_000
        assert "the smallest" in page.within("th")
        assert "1,940 more groups" in page.text

    @pytest.mark.usefixtures("undrawn")
    def test_very_many_columns_with_huge_names_stay_under_the_limit(self, report):
        table = scored(4000)
        names = pl.Series([f"{'女<' * 150}{number}" for number in range(50)])
        columns = {f"c{k}": names.gather((table["id"] // (k + 1)) % 50) for k in range(9)}
        options = DECIDING | {"groups": list(columns), "intersection": False}
        page = report(eh.audit(table.with_columns(**columns), **options))
        assert len(page.html.encode()) < 1_500_000
        assert page.tags.count("svg") <= writer.MOST_CHARTS
        assert "This section stops here" in page.text
        assert page.within("h2")[-4:] == ENDING


@pytest.mark.usefixtures("undrawn")
class TestWriting:
    def test_a_title_is_text(self, report):
        page = report(result("no outcomes"), title="Q3 <b>review</b>")
        assert page.within("h1") == page.within("title") == ["Q3 <b>review</b>"]

    def test_an_input_is_never_written_over(self, tmp_path):
        scored(200).write_csv(path := tmp_path / "rows.csv")
        before = path.read_bytes()
        with pytest.raises(eh.InputError, match="is an input"):
            eh.write_report(eh.audit(path, **DECIDING), path)
        assert path.read_bytes() == before

    def test_what_is_not_a_result_is_refused(self, tmp_path):
        with pytest.raises(eh.InputError, match="got a Tally"):
            eh.write_report(eh.tally(scored(200), **DECIDING), tmp_path / "report.html")
        assert not list(tmp_path.iterdir())


def test_awkward_names_show_as_typed_in_the_terminal(cli, tmp_path):
    named(AWKWARD).write_csv(path := tmp_path / "rows.csv")
    run = cli("audit", path, "--group", "g", "--decision", "d")
    assert run.status == 0
    for name in AWKWARD:
        assert any(line.startswith(f"{name} ") for line in run.out.split("\n")), name
