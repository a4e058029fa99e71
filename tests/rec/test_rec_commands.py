import json
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evenhand import rec
from evenhand.demos.news import walk_through
from evenhand.rec.data.readers.vectors import read_vectors
from evenhand.rec.leakage.attackers import ATTACKERS

WITHOUT_TORCH = """
import sys
class NoTorch:
    def find_spec(self, name, *_):
        if name.partition(".")[0] in ("torch", "safetensors"):
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, NoTorch())
from evenhand.cli.main import main
lists, data = sys.argv[1:]
assert main(["rec", "train", data, "--out", "model"]) == 2
sys.exit(main(["rec", "audit", lists, data, "--attribute", "gender", "--k", "1", "--json", "-"]))
"""


def test_train_and_evaluate(cli, saved, tmp_path):
    options = ["--recipe=plain", "--attribute=gender", "--withhold=0", "--epochs=1", "--json", "-"]
    page = tmp_path / "page.html"
    trained = cli("rec", "train", saved / "data", *options, "--out", tmp_path / "m", "--html", page)
    evaluated = cli("rec", "evaluate", tmp_path / "m", saved / "data", "--json", "-")
    assert json.loads(trained.out)["evaluation"] == json.loads(evaluated.out)
    assert "evenhand rec train" in page.read_text(encoding="utf-8")
    assert "AUC and MRR are MIND's" in " ".join(
        cli("rec", "evaluate", tmp_path / "m", saved / "data").out.split()
    )


def test_recommend_writes_what_the_library_returns(cli, saved, model, log, tmp_path):
    out = tmp_path / "lists.csv"
    run = cli("rec", "recommend", saved / "model", saved / "data", "--k", 3, "--out", out)
    assert run.out == f"Wrote 180 rows to {out}.\n"
    assert_frame_equal(pl.read_csv(out), model.recommend(log, 3), check_dtypes=False)


@pytest.mark.parametrize("name", ["users.parquet", "users.csv"])
def test_embed_writes_vectors_that_the_audit_can_read(cli, saved, model, log, tmp_path, name):
    assert (
        cli("rec", "embed", saved / "model", saved / "data", "--out", tmp_path / name).status == 0
    )
    expected = model.embed(log)["vector"].to_numpy()
    assert read_vectors(tmp_path / name, "user")[1] == pytest.approx(expected)


def test_impressions_without_marks_are_ranked_and_not_evaluated(cli, saved, write):
    folder = write(
        {
            "news.tsv": "A\tcars\t\tEngines\t\t\t[]\t[]\nB\tfood\t\tCheese\t\t\t[]\t[]\n",
            "behaviors.tsv": "1\tU1\t11/16/2019 1:00:00 PM\tA A B\tA B\n",
        }
    )
    assert cli("rec", "rank", saved / "model", folder, "--out", folder / "ranks.csv").status == 0
    ranks = pl.read_csv(folder / "ranks.csv")
    assert (sorted(ranks["item"]), ranks["rank"].to_list()) == (["A", "B"], [1, 2])
    refused = cli("rec", "evaluate", saved / "model", folder)
    assert refused.status == 2
    assert "evenhand rec rank" in refused.err


@pytest.mark.parametrize("target", ["data/items.csv", "model/withheld_users.csv"])
def test_an_input_is_never_written_over(cli, saved, target):
    before = (saved / target).read_bytes()
    run = cli("rec", "recommend", saved / "model", saved / "data", "--out", saved / target)
    assert (run.status, (saved / target).read_bytes()) == (2, before)


def test_the_audit_needs_no_torch(saved, model, log, tmp_path):
    model.recommend(log).write_csv(tmp_path / "lists.csv")
    command = [sys.executable, "-c", WITHOUT_TORCH, tmp_path / "lists.csv", saved / "data"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "pip install" in run.stderr
    document = json.loads(run.stdout)
    assert document["format"] == "evenhand.rec_audit"
    assert any("quality was not measured" in note for note in document["notes"])


def test_the_demo_shows_robust_leaking_less_and_still_ranking(monkeypatch):
    monkeypatch.setattr("evenhand.rec.leakage.scoring.ATTACKERS", {"linear": ATTACKERS["linear"]})

    monkeypatch.setattr("evenhand.demos.news.EPOCHS", 2)
    demo = walk_through(users=700)
    plain, robust = demo.reports["plain"], demo.reports["robust"]
    assert plain.audit.verdict("vectors")["value"] > 0.8
    assert robust.audit.verdict("vectors")["value"] < 0.68
    assert robust.evaluation.value("auc", "impressions") > 0.58
    before, after = (
        each.audit.mixes.filter(source="lists").row(0, named=True) for each in (plain, robust)
    )
    assert before["low"] > after["value"]
    assert robust.audit.mixes.filter(source="baseline")["value"].item() == before["value"]
    assert demo.lists.group_by("user", "recipe").len()["len"].to_list() == [12] * 4
    assert "Readers who go against the type" in repr(demo)


def test_an_id_that_looks_like_a_formula_stays_text_and_round_trips(cli, news, quick, tmp_path):
    def marked(table):
        return table.with_columns(user="=" + pl.col("user"))

    for name, table in (
        ("interactions", marked(news.interactions)),
        ("users", marked(news.users)),
        ("items", news.items),
    ):
        table.write_parquet(tmp_path / f"{name}.parquet")
    model = rec.train(tmp_path, **quick | {"withhold": 0.5}, recipe="plain", out=tmp_path / "m")
    withheld, lists = tmp_path / "m" / "withheld_users.csv", tmp_path / "lists.csv"
    cli("rec", "recommend", tmp_path / "m", tmp_path, "--k", 1, "--out", lists)
    assert all(pl.read_csv(each)["user"].str.starts_with("'=").all() for each in (withheld, lists))
    found = rec.audit(lists, tmp_path, attribute="gender", users=withheld)
    assert found.groups["users"].sum() == len(model.withheld)


def test_candidates_come_from_a_file_and_unknown_ones_are_counted(cli, saved, tmp_path):
    (today := tmp_path / "today.csv").write_text("item\nn1290\nn1291\nnope\n")
    out = tmp_path / "lists.csv"
    run = cli(
        "rec", "recommend", saved / "model", saved / "data", "--candidates", today, "--out", out
    )
    assert set(pl.read_csv(out)["item"]) == {"n1290", "n1291"}
    assert "Skipped 1 of the candidates" in run.err
