from .comparing.compare import compare as compare
from .comparing.compare_table import compare_table as compare_table
from .comparing.comparison import Comparison as Comparison
from .constrained import ConstrainedClassifier as ConstrainedClassifier
from .postprocessing.calibrated_classifier import (
    GroupCalibratedClassifier as GroupCalibratedClassifier,
)
from .postprocessing.policy_classifier import PolicyClassifier as PolicyClassifier
from .postprocessing.policy_regressor import PolicyRegressor as PolicyRegressor
from .preprocessing.fair_representation import FairRepresentation as FairRepresentation
from .preprocessing.linear_eraser import LinearEraser as LinearEraser
from .preprocessing.quantile_repair import QuantileRepair as QuantileRepair
from .preprocessing.reweighing import Reweighing as Reweighing
from .scoring import accuracy_scorer as accuracy_scorer
from .scoring import gap_scorer as gap_scorer
from .scoring import scorer as scorer
from .scoring import scorers as scorers
from .searching.alternatives import alternatives as alternatives
from .searching.alternatives_table import alternatives_table as alternatives_table
from .searching.result import Alternatives as Alternatives
