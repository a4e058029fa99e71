"""No change to a saved file gives a raw error, when it is opened or when it is used."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import SCORED, scored

import evenhand as eh

STORED = sorted((Path(__file__).parent / "stored").glob("*.json"))
GONE = object()
VALUES = [GONE, None, [], {}, "", "false", -5, 0, 0.5, 1e308, True, [None], ["x"], {"x": 1}]


def use(result):
    if isinstance(result, eh.Tally):
        result = eh.audit(result)
    result.summary(full=True)
    result.to_dict()
    if hasattr(result, "to_sql"):
        ids = {"id": "id"} if isinstance(result, eh.Policy | eh.ClassPolicy) else {}
        result.to_sql("people", **ids)
        result.apply({"id": [1, 2], **{column: [1, 0] for column in result.rule.columns}}, **ids)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.stem)
@pytest.mark.filterwarnings("ignore")
@settings(max_examples=60)
@given(data=st.data())
def test_any_change(stored, tmp_path_factory, data):
    holder = document = json.loads(stored.read_text())
    while True:
        key = data.draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not (
            isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 3))
        ):
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from(VALUES))
    if holder[key] is GONE:
        del holder[key]
    (path := tmp_path_factory.getbasetemp() / "changed.json").write_text(json.dumps(document))
    with suppress(eh.EvenhandError):
        use(eh.load(path))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda saved: saved.update(rules=[]), "rules"),
        (lambda saved: saved["grouping"].update(bins=None), "bins"),
        (lambda saved: saved["input"].update(reverse="false"), "reverse"),
        (lambda saved: saved["groups"][0].update(people=-5), "people"),
    ],
)
def test_the_error_names_the_place(change, named, tmp_path):
    saved = eh.repair(scored(2000), **SCORED, criterion="independence").to_dict()
    change(saved)
    (path := tmp_path / "policy.json").write_text(json.dumps(saved))
    with pytest.raises(eh.InputError, match=named):
        eh.load(path)
