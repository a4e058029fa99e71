"""Measure whether a model treats groups alike, and repair it.

`audit` measures; `repair` and `calibrate` mend; `frontier` shows what each repair costs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evenhand.auditing.result import Audit as Audit
    from evenhand.auditing.run import audit as audit
    from evenhand.auditing.sets import AuditSet as AuditSet
    from evenhand.data.tally import Tally as Tally
    from evenhand.data.tally import tally as tally
    from evenhand.errors import EvenhandError as EvenhandError
    from evenhand.errors import InputError as InputError
    from evenhand.errors import RefusalError as RefusalError
    from evenhand.policies.calibrating import calibrate as calibrate
    from evenhand.policies.calibrator import Calibrator as Calibrator
    from evenhand.policies.cutoffs import Cutoffs as Cutoffs
    from evenhand.policies.frontiers import Frontier as Frontier
    from evenhand.policies.frontiers import frontier as frontier
    from evenhand.policies.loading import load as load
    from evenhand.policies.policy import Policy as Policy
    from evenhand.policies.repairing import repair as repair
    from evenhand.reporting.report import write_report as write_report

__version__ = "0.1.0"

# Each name is imported when first used, so that a command loads only what it runs.
_HOMES = {
    "Audit": "auditing.result",
    "AuditSet": "auditing.sets",
    "Calibrator": "policies.calibrator",
    "Cutoffs": "policies.cutoffs",
    "EvenhandError": "errors",
    "Frontier": "policies.frontiers",
    "InputError": "errors",
    "Policy": "policies.policy",
    "RefusalError": "errors",
    "Tally": "data.tally",
    "audit": "auditing.run",
    "calibrate": "policies.calibrating",
    "frontier": "policies.frontiers",
    "load": "policies.loading",
    "repair": "policies.repairing",
    "tally": "data.tally",
    "write_report": "reporting.report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evenhand' has no attribute {name!r}")
    return getattr(import_module(f"evenhand.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
