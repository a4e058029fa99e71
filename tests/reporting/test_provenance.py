"""The input's hash, and the command that repeats a result."""

import hashlib
import json
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from reporting.samples import DECIDING, rows
from tables import SCORED

import evenhand as eh
from evenhand.estimators import compare_table
from evenhand.provenance import Origin
from evenhand.reporting.commands import command, python_call
from evenhand.reporting.provenance import fingerprint

pytestmark = pytest.mark.usefixtures("undrawn")

FILE = "-it's $HOME [1].csv"
TWO = {**DECIDING, "groups": ["g", "kind of; name"]}


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kinds = pl.Series(["[bold]", "-x", "a,b", "it's", "g0"])
    table = rows().with_columns(
        kinds.gather(rows()["id"] % 5).alias("kind of; name"),
        age=pl.col("id") % 60,
        centred=pl.col("s") - 0.7,
        answer=pl.col("y").replace_strict({0: "no good", 1: "all good"}),
    )
    table.write_csv(FILE)
    return table


CALLS = {
    "plain": (eh.audit, DECIDING),
    "negative threshold": (eh.audit, {**DECIDING, "score": "centred", "threshold": -0.25}),
    "flags": (eh.audit, {**TWO, "adverse": True, "intersection": False, "min_group": 30.0}),
    "values": (eh.audit, {**TWO, "label": "answer", "positive": "all good", "unknown": "-x"}),
    "reference": (eh.audit, {**TWO, "reference": {"kind of; name": "[bold]", "g": "g1"}}),
    "bins": (eh.audit, {**DECIDING, "groups": "age", "bins": {"age": np.array([25, 45.5])}}),
    "merge": (eh.audit, {**TWO, "merge": {"kind of; name": {"two": ["it's", "[bold]"]}}}),
    "law": (eh.audit, {"groups": ["g", "race"], "score": "s", "preset": "nyc-ll144"}),
    "models": (eh.audit, {**SCORED, "score": ["s", "other"], "tolerance": np.float64(0.1)}),
    "periods": (eh.audit, {**DECIDING, "period": "day", "every": "quarter"}),
    "repair": (
        eh.repair,
        {**DECIDING, "criterion": "separation", "tolerance": 0.1, "confidence": None, "seed": 3},
    ),
    "repair by dicts": (
        eh.repair,
        {
            **SCORED,
            "criterion": {"independence": 0.3, "equal_opportunity": 0.2},
            "floor": {"tpr": 0.6},
            "costs": (1, 2.5),
        },
    ),
    "calibrate": (eh.calibrate, {**SCORED, "method": "isotonic", "shared": True}),
    "frontier": (eh.frontier, {**SCORED, "criterion": "independence", "tolerance": [0.1, 0.2]}),
    "cutoffs": (eh.frontier, {**DECIDING, "one_cutoff": True}),
}


def approximately(document):
    return json.loads(json.dumps(document), parse_float=lambda text: round(float(text), 9))


@pytest.mark.parametrize("name", CALLS)
def test_the_printed_command_repeats_the_result(name, report, cli):
    function, options = CALLS[name]
    result = function(FILE, **options)
    # A summary for the public names no file, so its command is not on the page.
    printed = command(result.origin) if name == "law" else report(result).within("pre")[-1]
    program, *arguments = shlex.split(printed.replace("\\\n", ""))
    run = cli(*arguments, "--out" if function in (eh.repair, eh.calibrate) else "--json", "-")
    assert (program, run.status) == ("evenhand", 0), run.err
    assert approximately(json.loads(run.out)) == approximately(result.to_dict())


def test_the_printed_command_repeats_a_comparison(table, report, cli):
    table.select("g", "y", "s").write_csv("few.csv")
    options = {"learner": "logistic", "methods": ["reweighing"], "seed": 2, "test_size": 0.4}
    result = compare_table("few.csv", groups="g", label="y", progress=False, **options)
    _, *arguments = shlex.split(report(result).within("pre")[-1].replace("\\\n", ""))
    run = cli(*arguments, "--json", "-")
    assert run.status == 0, run.err
    assert [row["gap"] for row in json.loads(run.out)["results"]] == result.table["gap"].to_list()


@pytest.mark.parametrize("name", ["bins", "models", "repair by dicts"])
def test_the_printed_call_repeats_a_result_from_memory(name, table, report):
    function, options = CALLS[name]
    result = function(table, **options)
    page = report(result)
    again = eval(page.within("pre")[-1], {"evenhand": eh, "data": table})
    assert "given in memory" in page.text
    assert page.within("pre")[0] == fingerprint(again)


@pytest.mark.parametrize(
    "options",
    [
        {"merge": {"kind of; name": {"two": ["a,b", "-x"]}}},
        {"reference": {"kind of; name": "g0"}},  # as a flag, it would name the g0 of column g
        {"unknown": []},
    ],
)
def test_options_that_no_flag_can_spell_are_given_in_python(options):
    result = eh.audit(FILE, **TWO, **options)
    assert command(result.origin) is None
    assert eval(python_call(result.origin), {"evenhand": eh}).to_dict() == result.to_dict()


def test_a_command_takes_its_own_arguments_where_it_has_them():
    options = {"arguments": ["my lists.csv", Path("log")], "attribute": "gender", "k": 5}
    origin = Origin("rec audit", options, {Path("log/items.csv"): (1, 1)})
    assert command(origin) == "evenhand rec audit 'my lists.csv' log --attribute gender --k 5"


def test_each_file_has_its_sha256(table, report):
    table.head(100).write_csv("more.csv")
    page = report(eh.audit([FILE, "more.csv"], **DECIDING))
    assert page.within("pre")[0].split("\n") == [
        f"{hashlib.sha256(Path(name).read_bytes()).hexdigest()}  {name}"
        for name in (FILE, "more.csv")
    ]


def test_very_many_files_have_one_hash(table, report):
    Path("parts").mkdir()
    for number, part in enumerate(table.iter_slices(50)):
        part.write_parquet(f"parts/{number}.parquet")
    digests = sorted(hashlib.sha256(f.read_bytes()).hexdigest() for f in Path("parts").iterdir())
    page = report(eh.audit("parts", **DECIDING))
    assert page.within("pre")[0] == hashlib.sha256(("\n".join(digests) + "\n").encode()).hexdigest()


@pytest.mark.parametrize("change", [lambda path: path.write_text("g,y,s\n"), Path.unlink])
def test_a_file_that_has_changed_is_not_vouched_for(change, report):
    result = eh.audit(FILE, **DECIDING)
    change(Path(FILE))
    page = report(result)
    assert "has changed or moved since it was read" in page.text
    assert page.within("pre")[0] == fingerprint(result)


@pytest.mark.parametrize("name", ["plain", "periods", "repair"])
def test_the_fingerprint_survives_saving_and_notices_one_row(name, table, report):
    function, options = CALLS[name]
    (result := function(table, **options)).save("saved.json")
    page = report(eh.load("saved.json"))
    assert "loaded from JSON" in page.text
    assert page.within("pre") == [fingerprint(result)]
    assert fingerprint(function(table[1:], **options)) != fingerprint(result)
