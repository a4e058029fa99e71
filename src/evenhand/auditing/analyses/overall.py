"""Everyone's figures together, unknown groups included."""

from evenhand.auditing.analyses.analysis import analysis
from evenhand.auditing.analyses.calibration import fit_rows, has_probabilities
from evenhand.auditing.analyses.custom_metrics import metric_rows
from evenhand.auditing.analyses.ranking import auc_rows
from evenhand.auditing.analyses.rates import rate_rows, rates_given
from evenhand.auditing.analyses.regression import error_rows
from evenhand.auditing.scope import Everyone, Scope
from evenhand.results import Tables


@analysis("overall")
def overall(scope: Scope) -> Tables:
    if scope.attribute.columns != scope.cells.roles.groups[:1]:
        return {}  # every attribute holds everyone, so the first will do
    everyone, roles = Everyone.within(scope), scope.cells.roles
    rows = []
    if rates := rates_given(everyone):
        rows += rate_rows(everyone, rates, everyone.confusion.estimate(rates))
    rows += metric_rows(everyone)
    if roles.score and roles.has_outcomes:
        rows += (row | {"metric": "auc"} for row in auc_rows(everyone))
        rows += fit_rows(everyone) if has_probabilities(everyone) else []
    return {"overall": rows + error_rows(everyone) if roles.prediction else rows}
