"""A finding in words: the fact, then whether chance explains it, then the verdict."""

import math

from evenhand.auditing.finding import Finding
from evenhand.auditing.standard import UNDEFINED, VERDICT_WORDS, VERDICTS, WITHIN, Standard
from evenhand.auditing.vocabulary import Vocabulary
from evenhand.criteria import ALL_RATES, CRITERIA
from evenhand.formatting import (
    amount,
    capitalised,
    metric_value,
    multiple,
    multiple_span,
    p_clause,
    percent,
    points,
    share_text,
)

_METRIC_WORDS = {"auc": "AUC", "f1": "F1 score", "mcc": "Matthews correlation"}
_JUDGED = {"score_sufficiency": "sufficiency of the score", "calibration": "calibration"}


def metric_words(metric: str, complement: bool = False) -> str:
    if rate := ALL_RATES.get(metric):
        return rate.opposite if complement else rate.words
    if metric == "outcome_rate":
        return f"rate of {'negative' if complement else 'positive'} outcomes"
    return _METRIC_WORDS.get(metric, metric.replace("_", " "))


def judged_words(criterion: str) -> str:
    """What a verdict is on: a criterion, a property of the score, or a metric."""
    if criterion in CRITERIA:
        return CRITERIA[criterion].title
    return _JUDGED.get(criterion) or f"parity in {metric_words(criterion)}"


def tolerance_words(tolerance: float, is_rate: bool = True) -> str:
    if not is_rate:
        return f"{tolerance:g}"
    return f"{100 * tolerance:.6g} {'point' if tolerance == 0.01 else 'points'}"


class Sentences:
    """The sentences of one finding, about the groups of one attribute."""

    def __init__(
        self, finding: Finding, attribute: str, standard: Standard, vocabulary: Vocabulary
    ) -> None:
        self.finding, self.attribute = finding, attribute
        self.standard, self.vocabulary = standard, vocabulary
        self.is_rate = finding.kind != "metric"
        self.group, self.reference = self._name(finding.group), self._name(finding.reference)
        if finding.limit == "unknown_group":
            self.group, self.reference = f"'unknown {attribute}'", "the rest"

    def text(self) -> str:
        if self.finding.kind == "none":
            return f"{self._verdict_words()}. {self.finding.why}"
        sentences = (self.fact(), self.chance(), self.verdict(), self.finding.why)
        return " ".join(filter(None, sentences))

    def fact(self) -> str:
        finding = self.finding
        if finding.kind == "same_score":
            whose = f"{self.group} and {self.reference}"
            return (
                f"At the same score, the outcome rates of {whose} differ by "
                f"{points(abs(finding.difference))} points on average."
            )
        write = share_text if self.is_rate else metric_value
        figures = f"{write(finding.value)} against {write(finding.reference_value)}"
        return capitalised(f"{self._setting()}{self._comparison()}, {figures}.")

    def chance(self) -> str:
        finding = self.finding
        p, figures = finding.p_value, self._interval()
        if finding.limit == "missing_outcomes":
            return f"Missing outcomes leave that open ({figures})."
        if not math.isnan(p):
            figures += f"; {p_clause(p)}"
        significant = finding.differs if math.isnan(p) else p < 1 - self.standard.confidence
        if finding.differs and significant:
            return f"That is beyond chance ({figures})."
        if finding.differs or significant:
            return f"Chance is not ruled out ({figures})."
        return f"Chance could explain that ({figures})."

    def verdict(self) -> str:
        if self.finding.limit == "unknown_group":
            return "No verdict covers them."
        if self.finding.verdict is None:
            return ""
        if self.finding.verdict == UNDEFINED:
            return f"{self._verdict_words()}."
        return f"{self._verdict_words()}: {self._limit()}."

    @property
    def _is_prediction(self) -> bool:
        return "prediction" in self.vocabulary.options

    def _name(self, group: str | None) -> str:
        return "" if group is None else self.vocabulary.group(self.attribute, group)

    def _setting(self) -> str:
        finding = self.finding
        match finding.kind:
            case "cutoff" if not self._is_prediction:
                return f"at a cut-off near {amount(finding.start)}, "
            case "stretch" | "calibration" if not math.isnan(finding.start):
                if finding.start == finding.end:
                    return f"at a score of {amount(finding.start)}, "
                return f"at scores from {amount(finding.start)} to {amount(finding.end)}, "
            case "stretch":
                return "at the same score, across all scores, "
            case "strata":
                return f"within {self.vocabulary.strata}, "
            case "stratum":
                return f"where {self.vocabulary.strata} is '{finding.stratum}', "
        return ""

    @property
    def _has_ratio(self) -> bool:
        return (self.is_rate or self.finding.limit == "ratio") and 0 < self.finding.ratio < math.inf

    def _comparison(self) -> str:
        finding, group, reference = self.finding, self.group, self.reference
        verb, decided = "would be" if finding.kind == "cutoff" else "is", self.vocabulary.decided
        metric = metric_words(finding.metric, finding.complement)
        if self._is_prediction:
            side = "under about" if finding.complement else "about"
            verb, metric = "is", f"share predicted {side} {amount(finding.start)}"
            metric += "" if finding.complement else " or more"
        elif finding.metric == "selection_rate":
            if not finding.complement:
                how, than = self._degree("more often", "less often", "as often")
                return f"group {group} {verb} {decided} {how} {than} {reference}"
            metric = f"share not {decided}"
        how, than = self._degree("higher", "lower", "as high")
        if finding.kind == "calibration":
            return f"the {metric} for {group} is {how} {than} its scores predict"
        return f"the {metric} {verb} {how} for {group} {than} for {reference}"

    def _degree(self, more: str, less: str, same: str) -> tuple[str, str]:
        if self.finding.difference == 0:
            return f"just {same}", "as"
        if self._has_ratio:
            return f"{multiple(self.finding.ratio)} times {same}", "as"
        return more if self.finding.difference > 0 else less, "than"

    def _interval(self) -> str:
        finding = self.finding
        if finding.kind == "same_score":
            return f"{points(finding.low)} to {points(finding.high)} points"
        if self._has_ratio and math.isfinite(finding.ratio_high) and finding.limit != "difference":
            return multiple_span(finding.ratio_low, finding.ratio_high)
        low, high = finding.low, finding.high
        if finding.difference < 0:
            low, high = -high, -low
        if self.is_rate:
            return f"a gap of {points(low)} to {points(high)} points"
        return f"a gap of {metric_value(low)} to {metric_value(high)}"

    def _verdict_words(self) -> str:
        finding = self.finding
        verdict = VERDICTS[UNDEFINED if finding.verdict is None else finding.verdict]
        judged = judged_words(finding.criterion or finding.metric)
        if finding.within:
            judged = (
                f"{(finding.criterion or '').replace('_', ' ')} within {self.vocabulary.strata}"
            )
        return f"{capitalised(judged)} is {VERDICT_WORDS[verdict]}"

    def _limit(self) -> str:
        finding, least = self.finding, self.standard.least_ratio or 1
        tolerance = tolerance_words(self.standard.tolerance or 0, self.is_rate)
        match finding.limit:
            case "difference":
                return f"the limit is {tolerance}"
            case "ratio" if finding.kind == "same_score" or not self._has_ratio:
                return f"the limit is a ratio of {least:g}"
            case "ratio":
                return f"the limit is {1 / least if finding.ratio > 1 else least:.3g} times"
            case "impact_ratio":
                ends = multiple_span(finding.impact_low, finding.impact_high)
                return (
                    f"the impact ratio is {multiple(finding.impact_ratio)} ({ends}), and the "
                    f"limit is {least:g}"
                )
            case "other_group" if finding.limiting:
                return (
                    f"this pair is within the limits, but {self._name(finding.limiting)} may not be"
                )
            case "other_group" if finding.kind == "calibration":
                return "it is within the limits in all, but may not be score by score"
            case "other_group":
                return "this is within the limits, but other comparisons may not be"
            case "missing_outcomes":
                return "more rows of the same kind will not settle it"
            case "overlap":
                where = "at scores" if finding.kind == "same_score" else "in strata"
                return (
                    f"only {percent(finding.covered, 0)} of {self._name(finding.limiting)} are "
                    f"{where} that both groups have"
                )
            case "strata":
                return "the strata disagree, and one of them is past the limits"
            case "stratum":
                return "it is within the limits in all, but one stratum may not be"
        assert finding.verdict == WITHIN
        limits = [tolerance] if self.standard.tolerance is not None else []
        if self.standard.least_ratio and (self.is_rate or not math.isnan(finding.ratio)):
            is_impact = not math.isnan(finding.impact_ratio)
            limits.append(f"{'an impact' if is_impact else 'a'} ratio of {least:g}")
        return f"{'the limits are' if limits[1:] else 'the limit is'} {' and '.join(limits)}"
