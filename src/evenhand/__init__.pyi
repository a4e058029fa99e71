from .auditing.audit import audit as audit
from .auditing.audit_set import AuditSet as AuditSet
from .auditing.result import Audit as Audit
from .counting.tally import Tally as Tally
from .counting.tally import tally as tally
from .errors import EvenhandError as EvenhandError
from .errors import InputError as InputError
from .errors import RefusalError as RefusalError
from .explaining.explain import explain as explain
from .explaining.result import Explanation as Explanation
from .explaining.subgroups.result import Subgroups as Subgroups
from .explaining.subgroups.subgroups import subgroups as subgroups
from .loading import load as load
from .repairing.calibration.calibrate import calibrate as calibrate
from .repairing.calibration.calibrator import Calibrator as Calibrator
from .repairing.calibration.multicalibrator import Multicalibrator as Multicalibrator
from .repairing.classes.policy import ClassPolicy as ClassPolicy
from .repairing.cutoffs import Cutoffs as Cutoffs
from .repairing.frontier import Frontier as Frontier
from .repairing.frontier import frontier as frontier
from .repairing.numbers.policy import NumberPolicy as NumberPolicy
from .repairing.policy import Policy as Policy
from .repairing.repair import repair as repair
from .reporting.exporting import write_tables as write_tables
from .reporting.report import write_report as write_report

__version__: str
