"""Hand-built rules and awkward rows, with the probabilities that they must get."""

import math
from dataclasses import dataclass, fields
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import polars as pl

from evenhand.applying.curves import Steps
from evenhand.applying.group_rule import EVERYONE, GroupRule
from evenhand.groups.grouping import Group, Grouping
from evenhand.groups.values import value_key
from evenhand.repairing.calibration.calibrator import Calibrator
from evenhand.repairing.policy import Policy
from evenhand.stats.curves import Sigmoid

SEED = 7
UNKNOWN = Group(("unknown",), None)

# The first 32 bits of `printf '7:TEXT' | md5sum`, and ids that are all that TEXT.
DRAWS = [
    ("0", 0xDD27B8F2, [0, -0.0, "0", "000", "0.0"]),
    ("42", 0xAD177C67, [42, 42.0, "42", " 42 ", "042", "42.00", "42,0"]),
    ("-5", 0xD2ACD9B9, [-5, -5.0, "-05"]),
    ("123456789012345", 0xE34C649D, [123456789012345, 123456789012345.0, "123.456.789.012.345"]),
    ("9223372036854775807", 0x394325CD, [2**63 - 1, "9223372036854775807"]),
    ("32562", 0xEE97C8FB, [32562, "32,562", "32.562", "32\u202f562", "32'562", "32,562.00"]),
    ("1.50", 0xB0155D02, ["1.50"]),
    ("1e5", 0xB9591816, ["1e5", "1E5"]),
    ("ab-07", 0x58226545, ["ab-07", "AB-07", "\tAb-07\r\n"]),
    ("Émile 李", 0x0D5B933C, ["Émile 李", "ÉMILE 李\u00a0"]),
]


def group(*parts):
    return Group(parts, tuple(map(value_key, parts)))


def constant(probability):
    return Steps((), (probability,))


def _holding(kind, **given):
    return kind(**dict.fromkeys(field.name for field in fields(kind)) | given)


def policy_of(rule, seed=SEED):
    return _holding(Policy, rule=rule, seed=seed)


def calibrator_of(rule):
    return _holding(Calibrator, rule=rule)


def by_sex(**options):
    """Women from 0.3 to 0.6 have a chance of 0.4. Men have a plain cut-off at 0.5."""
    curves = {group("F"): Steps((0.3, 0.6), (0, 0.4, 1)), group("M"): Steps((0.5,), (0, 1))}
    return policy_of(GroupRule(Grouping(("sex",)), "score", curves, **options))


def lottery(probability=0.5, seed=SEED):
    return policy_of(GroupRule(Grouping(()), "score", {EVERYONE: constant(probability)}), seed)


def people(count=500, seed=0):
    random = np.random.default_rng(seed)
    sex, score = random.choice(["F", "M"], count), random.random(count)
    return pl.DataFrame({"person": np.arange(count), "sex": sex, "score": score})


@dataclass
class Case:
    model: Policy | Calibrator
    rows: pl.DataFrame
    expected: list[float]

    def __post_init__(self):
        self.rows = pl.DataFrame(self.rows).with_columns(person=pl.int_range(pl.len()))

    @property
    def options(self):
        return {"id": "person"} if isinstance(self.model, Policy) else {}

    @property
    def result(self):
        return "probability" if isinstance(self.model, Policy) else "calibrated"


def _named(spellings, dtype=pl.String, column="g", **grouping):
    """Each group has its own constant probability, and one row for each of its spellings."""
    chance = {name: (at + 1) / 32 for at, name in enumerate(spellings)}
    curves = {UNKNOWN if name is None else group(name): constant(chance[name]) for name in chance}
    cells = [(cell, chance[name]) for name, each in spellings.items() for cell in each]
    rows = {column: pl.Series([cell for cell, _ in cells], dtype=dtype), "score": 0.5}
    rule = GroupRule(Grouping((column,), **grouping), "score", curves)
    return Case(policy_of(rule), rows, [probability for _, probability in cells])


def _scored(curve, scores, expected, dtype=pl.Float64, make=policy_of, **options):
    rule = GroupRule(Grouping(()), "score", {EVERYONE: curve}, **options)
    return Case(make(rule), {"score": pl.Series(scores, dtype=dtype)}, expected)


def _decided(yes, no, cells, expected):
    curves = {EVERYONE: Steps((0.5,), (0.25, 0.75))}
    rule = GroupRule(Grouping(()), "hired", curves, yes=yes, no=no)
    return Case(policy_of(rule), {"hired": cells}, expected)


def _intersection():
    curves = {
        group("F", "under 25"): constant(0.1),
        group("F", "25 and over"): constant(0.2),
        group("M", "25 and over"): constant(0.3),
        Group(("unknown", "unknown"), None): constant(0.4),
    }
    rule = GroupRule(Grouping(("sex", "age"), bins={"age": [25]}), "score", curves)
    rows = {"sex": ["F", "f", "M", None, "M"], "age": [24, 25, 80, 30, None], "score": 0.5}
    return Case(policy_of(rule), rows, [0.1, 0.2, 0.3, 0.4, 0.4])


def _exact_edges():
    edges = (-1e300, -2.5e-7, 0.1 + 0.2, 1 / 3, 0.7000000000000001, 123456789.12345679, 1e22)
    values = [at / 8 for at in range(8)]
    scores = [score for edge in edges for score in (math.nextafter(edge, -math.inf), edge)]
    expected = [value for at in range(7) for value in values[at : at + 2]]
    return _scored(Steps(edges, tuple(values)), scores, expected)


def _many_steps():
    fine = Steps(tuple(range(1, 150)), tuple(at / 150 for at in range(150)))
    curves = {group("a"): Steps((0.1 + 0.2,), (1e-7, 1)), group("b"): fine, UNKNOWN: constant(0.5)}
    rows = {"g": ["a", "a", None, *"b" * 152], "score": [0.3, 0.1 + 0.2, 9, *range(-1, 151)]}
    rows["score"] = [float(score) for score in rows["score"]]
    expected = [1e-7, 1, 0.5, 0, *fine.values, fine.values[-1]]
    return Case(calibrator_of(GroupRule(Grouping(("g",)), "score", curves)), rows, expected)


_CUT = Steps((0.3, 0.7), (0, 0.5, 1))
_HOSTILE = [
    "O'Brien; --",
    'a"b',
    "a`b",
    "back\\slash\\",
    "${x}",
    "$1 %s {}",
    "two\nlines\x1b",
    "/* c",
]

CASES = {
    "case and spaces": _named(
        {
            "Female": ["Female", "female ", " FEMALE", "\tFemale\r\n", "\u00a0female\u3000"],
            "Not given": ["not  given", "Not\u00a0given", "NOT\t\ngiven "],
            "NA": ["NA", "na"],
            "nan": ["NaN"],
            "01": ["01"],
            "1": ["1", "1.0", " 1,0", "1.00"],
            None: [None, "", "  ", "?", "Unknown"],
        }
    ),
    "other alphabets": _named(
        {
            "Étranger": ["ÉTRANGER", " étranger", "E\u0301tranger"],
            "Мужчина": ["МУЖЧИНА"],
            "Άνδρας": ["ΆΝΔΡΑΣ", "άνδρας", normalize("NFD", "ΆΝΔΡΑΣ")],
            "İzmir": ["İZMIR", "İzmir"],
            "Izmir": ["IZMIR"],
            "女": ["女"],
        }
    ),
    "hostile names": _named({name: [name] for name in _HOSTILE}, column='O\'Brien; -- "a" `b`'),
    "integer codes": _named({"1": [1], "-2": [-2], None: [None]}, pl.Int64),
    "float codes": _named(
        {"1": [1.0], "20000000": [2e7], "0.5": [0.5], "nan": [], None: [math.nan]}, pl.Float64
    ),
    "boolean groups": _named({"True": [True], "False": [False]}, pl.Boolean),
    "merges": _named(
        {"Other": ["a", "B ", "other", "declined"], "C": ["c"], None: ["x", ""]},
        merge={"g": {"Other": ["A", "b", "Declined"]}},
        unknown=["X", "declined"],
    ),
    "bins": _named(
        {"under 25": [-3, 24.999], "25 to under 45.5": [25, 45], "45.5 and over": [45.5, 1e9]}
        | {None: [math.nan]},
        pl.Float64,
        bins={"g": [25, 45.5]},
    ),
    "bins of text": _named(
        {"under 25": ["24", " 7 "], "25 and over": ["25.0"], None: ["?", " Unknown", "", None]},
        bins={"g": [25]},
    ),
    "intersection": _intersection(),
    "exact edges": _exact_edges(),
    "reversed": _scored(
        Steps((-0.7, -0.3), (0, 0.5, 1)),
        [0.2, 0.3, 0.31, 0.7, 0.71],
        [1, 1, 0.5, 0.5, 0],
        reverse=True,
    ),
    # As single floats, 0.3 is a little more than 0.3, and 0.7 a little less than 0.7.
    "float32": _scored(_CUT, [0.29, 0.3, 0.7, 0.71], [0, 0.5, 0.5, 1], pl.Float32),
    "decimal": _scored(
        _CUT, [*map(Decimal, ["0.299", "0.3", "0.699", "0.7"])], [0, 0.5, 0.5, 1], pl.Decimal(9, 3)
    ),
    "named decisions": _decided(
        ("Hire",), ("Reject", "wait"), ["HIRE ", "reject", "Wait"], [0.75, 0.25, 0.25]
    ),
    "boolean decisions": _decided(("1",), ("0",), [True, False], [0.75, 0.25]),
    "float decisions": _decided(("yes",), ("no",), [1.0, 0.0], [0.75, 0.25]),
    "many steps": _many_steps(),
    "sigmoid": _scored(
        Sigmoid(2, -1),
        [0.5, 1, -1e308, 1e308],
        [0.5, 1 / (1 + math.exp(-1)), 0, 1],
        make=calibrator_of,
    ),
    "sigmoid of log-odds": _scored(
        Sigmoid(-1, 0, clip=0.01),
        [-5, 0, 0.2, 1, 9],
        [0.99, 0.99, 0.8, 0.01, 0.01],
        make=calibrator_of,
    ),
}
