"""`load`: anything that evenhand saved as JSON."""

from typing import Any

from evenhand.auditing.result import Audit
from evenhand.auditing.sets import AuditSet
from evenhand.data.storage import PathLike, load_document
from evenhand.data.tally import Tally
from evenhand.policies.calibrator import Calibrator
from evenhand.policies.cutoffs import Cutoffs
from evenhand.policies.frontiers import Frontier
from evenhand.policies.policy import Policy


def load(path: PathLike) -> Any:
    """Open a saved policy, calibrator, audit, frontier or tally."""
    return load_document(path, Policy, Calibrator, Audit, AuditSet, Frontier, Cutoffs, Tally)
