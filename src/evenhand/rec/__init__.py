"""FairRec, a recommender that keeps an attribute out of its lists; and an audit of any lists.

Training and serving need the `rec` extra. Reading logs and auditing lists do not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evenhand.errors import needs_extra

if TYPE_CHECKING:
    from evenhand.rec.evaluation import evaluate
    from evenhand.rec.leakage.auditor import audit
    from evenhand.rec.log import ClickLog
    from evenhand.rec.model import Recommender
    from evenhand.rec.readers.folders import read_log
    from evenhand.rec.readers.roles import Columns
    from evenhand.rec.readers.tables import log_from_tables
    from evenhand.rec.results import Evaluation, ListAudit, TrainingReport
    from evenhand.rec.serving import Server
    from evenhand.rec.store import load
    from evenhand.rec.training.trainer import train

__all__ = [
    "ClickLog",
    "Columns",
    "Evaluation",
    "ListAudit",
    "Recommender",
    "Server",
    "TrainingReport",
    "audit",
    "evaluate",
    "load",
    "log_from_tables",
    "read_log",
    "train",
]

_MODULES = {
    "ClickLog": "log",
    "Columns": "readers.roles",
    "Evaluation": "results",
    "ListAudit": "results",
    "Recommender": "model",
    "Server": "serving",
    "TrainingReport": "results",
    "audit": "leakage.auditor",
    "evaluate": "evaluation",
    "load": "store",
    "log_from_tables": "readers.tables",
    "read_log": "readers.folders",
    "train": "training.trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("rec"):
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
