"""`load`: anything that evenhand saved as JSON."""

from typing import Any, overload

from evenhand.auditing.audit_set import AuditSet
from evenhand.auditing.result import Audit
from evenhand.counting.tally import Tally
from evenhand.estimators.comparing.comparison import Comparison
from evenhand.estimators.searching.result import Alternatives
from evenhand.explaining.result import Explanation
from evenhand.explaining.subgroups.result import Subgroups
from evenhand.io.documents import Storable, load_document
from evenhand.io.paths import PathLike
from evenhand.rec.results import ErasureReport, Evaluation, ListAudit, NewsDemo, TrainingReport
from evenhand.repairing.calibration.calibrator import Calibrator
from evenhand.repairing.calibration.multicalibrator import Multicalibrator
from evenhand.repairing.classes.policy import ClassPolicy
from evenhand.repairing.cutoffs import Cutoffs
from evenhand.repairing.frontier import Frontier
from evenhand.repairing.numbers.policy import NumberPolicy
from evenhand.repairing.policy import Policy

_KINDS = (
    Policy,
    Calibrator,
    Audit,
    AuditSet,
    Frontier,
    Cutoffs,
    Tally,
    Comparison,
    Explanation,
    Subgroups,
    Multicalibrator,
    Alternatives,
    ClassPolicy,
    NumberPolicy,
    ListAudit,
    Evaluation,
    TrainingReport,
    ErasureReport,
    NewsDemo,
)


@overload
def load(path: PathLike) -> Any: ...
@overload
def load[Stored: Storable](path: PathLike, kind: type[Stored]) -> Stored: ...
def load(path: PathLike, kind: type[Storable] | None = None) -> Any:
    """Open any result or tally that was saved as JSON, by this release or an earlier one.

    A saved file is only data: opening one runs no code.

    Args:
        path: the saved file.
        kind: the class that it has to be, which also tells an editor what was opened.

    Examples:
        >>> import evenhand as eh
        >>> hiring = {"sex": ["men", "women"], "applied": [1390, 1181], "hired": [667, 555]}
        >>> columns = {"groups": "sex", "count": "applied", "selected_count": "hired"}
        >>> eh.audit(hiring, **columns).save("audit.json")
        >>> eh.load("audit.json", eh.Audit).groups["group"].to_list()
        ['men', 'women']
    """
    return load_document(path, *([kind] if kind else _KINDS))
