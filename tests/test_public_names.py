"""The public names: their examples, their signatures, and what an editor makes of them."""

import doctest
import inspect
import subprocess
import sys
from typing import get_overloads

import pytest

import evenhand as eh
from evenhand import estimators, nn, rec
from evenhand.counting.roles import COLUMN_OPTIONS

PUBLIC = {
    f"{of.__name__}.{name}": getattr(of, name)
    for of in (eh, estimators, nn, rec)
    for name in of.__all__
}


@pytest.mark.parametrize("name", PUBLIC)
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isfunction(PUBLIC[name])])
def test_its_options_are_spelt_out_and_its_overloads_agree(name):
    parameters = inspect.signature(PUBLIC[name]).parameters
    assert all(each.kind != each.VAR_KEYWORD for each in parameters.values())
    overloads = [inspect.signature(each).parameters for each in get_overloads(PUBLIC[name])]
    assert {name for each in overloads for name in each} in (set(), set(parameters))


def test_help_can_read_every_signature():
    """So an annotation of what is imported only for type checkers has to stay in quotes."""
    members = (each for kind in PUBLIC.values() for each in inspect.getmembers(kind))
    methods = {each for _, each in members if inspect.isfunction(each)}
    assert eh.Audit.charts in methods
    for method in methods:
        assert inspect.signature(method).parameters is not None


@pytest.mark.parametrize("function", [eh.audit, eh.tally])
def test_every_column_option_is_offered(function):
    assert set(COLUMN_OPTIONS) <= set(inspect.signature(function).parameters)


def test_a_type_checker_knows_what_each_call_gives(tmp_path):
    calls = {
        'eh.audit("a.csv", groups="sex", score="s", threshold=0.5)': "Audit",
        'eh.audit("a.csv", groups="sex", decision="d", by="job")': "AuditSet",
        'eh.audit("a.csv", groups="sex", score="s", threshold=[0.3, 0.5])': "AuditSet",
        'eh.frontier("a.csv", groups="sex", score="s", criterion="separation")': "Frontier",
        'eh.frontier("a.csv", groups="sex", score="s", one_cutoff=True)': "Cutoffs",
        'eh.load("policy.json", eh.Policy)': "Policy",
    }
    lines = [f"assert_type({call}, eh.{kind})" for call, kind in calls.items()]
    (tmp_path / "use.py").write_text(
        "\n".join(["from typing import assert_type", "import evenhand as eh", *lines])
    )
    run = subprocess.run(
        [sys.executable, "-m", "mypy", tmp_path / "use.py"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout


def test_a_misspelt_option_is_answered_with_the_real_one():
    with pytest.raises(eh.InputError, match=r"no option `lable`\. Did you mean 'label'"):
        eh.audit({}, groups="sex", lable="y")


def test_an_audit_of_decisions_loads_no_slow_library():
    script = """
import sys, evenhand as eh
str(eh.audit({"sex": ["F", "M"], "hired": [1, 0]}, groups="sex", decision="hired"))
assert not {"scipy", "sklearn", "torch", "pyarrow", "sqlglot", "altair"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
