"""scikit-learn estimators that repair before, during and after training.

Names are imported on first use, so that a `Comparison` can be read without scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evenhand.estimators.calibrated import GroupCalibratedClassifier
    from evenhand.estimators.comparing import compare
    from evenhand.estimators.comparison import Comparison
    from evenhand.estimators.constrained import ConstrainedClassifier
    from evenhand.estimators.eraser import LinearEraser
    from evenhand.estimators.policy import PolicyClassifier
    from evenhand.estimators.quantiles import QuantileRepair
    from evenhand.estimators.representation import FairRepresentation
    from evenhand.estimators.reweighing import Reweighing
    from evenhand.estimators.scoring import accuracy_scorer, gap_scorer, scorers
    from evenhand.estimators.tabular import compare_table

_HOMES = {
    "Comparison": "comparison",
    "ConstrainedClassifier": "constrained",
    "FairRepresentation": "representation",
    "GroupCalibratedClassifier": "calibrated",
    "LinearEraser": "eraser",
    "PolicyClassifier": "policy",
    "QuantileRepair": "quantiles",
    "Reweighing": "reweighing",
    "accuracy_scorer": "scoring",
    "compare": "comparing",
    "compare_table": "tabular",
    "gap_scorer": "scoring",
    "scorers": "scoring",
}

__all__ = [
    "Comparison",
    "ConstrainedClassifier",
    "FairRepresentation",
    "GroupCalibratedClassifier",
    "LinearEraser",
    "PolicyClassifier",
    "QuantileRepair",
    "Reweighing",
    "accuracy_scorer",
    "compare",
    "compare_table",
    "gap_scorer",
    "scorers",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
