"""What a release saved has to open whole, and decide the same, in every later one."""

import json
from pathlib import Path

import pytest

import evenhand as eh

STORED = Path(__file__).parent / "stored"
PEOPLE = {
    "id": [1, 2, 3, 4],
    "g": ["g0", "g0", "g1", "g1"],
    "age": [30, 50, 30, 50],
    "s": [0.2, 0.4, 0.5, 0.9],
    "d": [0, 1, 1, 0],
}


def holds(new, old):
    """Whether a document has everything in another. Keys may have been added."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old, strict=True))
    return new == old


@pytest.mark.parametrize("path", sorted(STORED.glob("*.json")), ids=lambda path: path.name)
def test_nothing_is_lost(path, tmp_path):
    loaded = eh.load(path)
    whole = loaded.to_dict() if isinstance(loaded, eh.Tally) else loaded.to_dict(show_small=True)
    assert holds(json.loads(json.dumps(whole)), json.loads(path.read_text("utf-8")))
    assert len(str(loaded)) > 50
    if not isinstance(loaded, eh.Tally):
        assert len(loaded.summary(full=True)) >= len(str(loaded))
        eh.write_tables(loaded, tmp_path / "tables.xlsx")


def test_an_audit_by_the_first_release_keeps_its_own_standard_and_verdicts(tmp_path):
    audit = eh.load(STORED / "audit-1.json")
    eh.write_report(audit, tmp_path / "report.html")
    said = " ".join(str(audit).split())
    assert "an impact ratio of 0.8" in said
    assert all(reason in said for reason in audit.verdicts["reason"][:3])
    assert len(audit.unmet(["independence", "impact_ratio=0.8"])) == 2


@pytest.mark.parametrize(
    ("name", "chances", "decisions"),
    [
        ("policy-1", [0, 1, 0.12138862, 0.98797795], [False, True, False, True]),
        ("decision-policy-1", [0.14062123, 1, 0.64560843, 0], [False, True, False, False]),
    ],
)
def test_policies_decide_as_they_did(name, chances, decisions):
    policy = eh.load(STORED / f"{name}.json")
    assert policy.probability(PEOPLE).tolist() == chances
    assert policy.decide(PEOPLE, id="id").tolist() == decisions


@pytest.mark.parametrize(
    ("name", "chances"),
    [
        ("platt-1", [0.17601153, 0.38539421, 0.51756496, 0.9097865]),
        ("isotonic-1", [0.24691358, 0.33333333, 0.51515152, 0.91176471]),
    ],
)
def test_calibrators_give_what_they_did(name, chances):
    assert eh.load(STORED / f"{name}.json").transform(PEOPLE) == pytest.approx(chances, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "method", "expected"),
    [
        ("multicalibrator-1", "transform", [0.23276822, 0.4509833, 0.49021217, 0.89346157]),
        ("number-policy-1", "transform", [0.25834792, 0.59268664, 0.3873004, 0.71262492]),
        # The stored line, -2.762 + 5.572 s, passes its cut-off of -1.251 at s = 0.271.
        ("alternatives-1", "predict", [False, True, True, True]),
        ("class-policy-1", "decide", ["medium", "high", "low", "medium"]),
    ],
)
def test_other_rules_give_what_they_did(name, method, expected):
    more = {
        "other": [0.04, 0.16, 0.25, 0.81],
        "job": ["job 0"] * 4,
        "sex": ["Female", "Female", "Male", "Male"],
    }
    more |= {
        "p_low": [0.5, 0.3, 0.3, 0.1],
        "p_medium": [0.4, 0.4, 0.3, 0.4],
        "p_high": [0.1, 0.3, 0.4, 0.5],
    }
    call = getattr(eh.load(STORED / f"{name}.json"), method)
    given = call(PEOPLE | more, id="id") if method == "decide" else call(PEOPLE | more)
    assert given.tolist() == pytest.approx(expected, abs=1e-8)


def test_a_tally_gives_the_audit_that_was_stored_with_it():
    assert (
        eh.audit(STORED / "tally-1.json")
        .rates.select("count", "total")
        .equals(eh.load(STORED / "audit-1.json").rates.select("count", "total"))
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document: document.update(version=2), "Upgrade evenhand"),
        (lambda document: document.update(format="other"), "has the format 'other'"),
        (lambda document: document.pop("rules"), "damaged"),
        (lambda document: document["rules"][0]["bands"][0].update(probability=2), "outside 0 to 1"),
        (lambda document: document["rules"][0]["bands"].reverse(), "damaged"),
        (lambda document: document["rules"].append(document["rules"][0]), "two rules"),
        (lambda document: document.update(seed="0"), "seed"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(change, message, tmp_path):
    document = json.loads((STORED / "policy-1.json").read_text("utf-8"))
    change(document)
    (path := tmp_path / "policy.json").write_text(json.dumps(document))
    with pytest.raises(eh.InputError, match=message):
        eh.load(path)
