"""Do repairs hold on new people? Draw samples from a known population, fit, and look.

    python benchmarks/promise.py ACS.parquet [--draws 1000] [--only NAME ...]

ACS.parquet has the columns SEX, RAC1P, PINCP (0 or 1) and score. Draw i of a case is seeded by
`--first-seed` + i. The other populations are simulated.
"""

import argparse
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

import evenhand as eh

COLUMNS = {"groups": "group", "label": "outcome", "score": "score"}
RATES = {"independence": ["selection"], "separation": ["tpr", "fpr"], "equal_opportunity": ["tpr"]}


@dataclass(frozen=True)
class Population:
    rows: pl.DataFrame

    @cached_property
    def _scores(self):
        parts = self.rows.sort("score").partition_by("group", "outcome", as_dict=True)
        return {(str(group), y): part["score"].to_numpy() for (group, y), part in parts.items()}

    def sample(self, size, seed):
        return self.rows[np.random.default_rng(seed).integers(0, len(self.rows), size)]

    def measure(self, policy, criterion):
        """The true gap and accuracy, worked out from the policy's saved bands alone."""
        chosen, whole = [], []
        for rule in policy.rule.to_dict()["rules"]:
            edges = [-np.inf, *(band["from"] for band in rule["bands"][1:]), np.inf]
            chances = [band["probability"] for band in rule["bands"]]
            scores = [self._scores[rule["group"][0], outcome] for outcome in (0, 1)]
            chosen.append([np.diff(np.searchsorted(each, edges)) @ chances for each in scores])
            whole.append([len(each) for each in scores])
        chosen, whole = np.array(chosen), np.array(whole)
        fpr, tpr = (chosen / whole).T
        rates = {"fpr": fpr, "tpr": tpr, "selection": chosen.sum(axis=1) / whole.sum(axis=1)}
        accuracy = (chosen[:, 1] + whole[:, 0] - chosen[:, 0]).sum() / whole.sum()
        return max(np.ptp(rates[name]) for name in RATES[criterion]), accuracy


def simulated(shares, base_rates, skills, levels=None, size=1_000_000):
    random = np.random.default_rng(2027)
    group = random.choice(len(shares), size, p=np.array(shares) / sum(shares))
    base, skill = np.array(base_rates)[group], np.array(skills)[group]
    outcome = (random.random(size) < base).astype(int)
    signal = random.normal(outcome * skill)
    score = 1 / (1 + np.exp(-(skill * signal - skill**2 / 2 + np.log(base / (1 - base)))))
    if levels:
        score = np.searchsorted(np.quantile(score, np.arange(1, levels) / levels), score) + 1.0
    return Population(pl.DataFrame({"group": group, "outcome": outcome, "score": score}))


def cases(acs_path):
    """Each case gives its population, rows, criterion, tolerance and other options."""
    acs = pl.read_parquet(acs_path).rename({"PINCP": "outcome"})
    largest = acs["RAC1P"].value_counts(sort=True)["RAC1P"].to_list()

    def by(group, rows=acs):
        return Population(rows.select("outcome", "score", group=group))

    race4 = pl.when(pl.col("RAC1P").is_in(largest[:3])).then("RAC1P").otherwise(-1)
    six = acs.filter(pl.col("RAC1P").is_in(largest[:6]))
    rare = [3, 1], [0.02, 0.04], [1.6, 1.3]
    tied = [5, 3, 2], [0.45, 0.3, 0.35], [1.2, 1.0, 1.1], 10
    twelve = 1 / np.arange(1, 13), np.linspace(0.25, 0.45, 12), np.linspace(1.7, 1.3, 12)
    return {
        "sex-separation": lambda: (by("SEX"), 100_000, "separation", 0.02, {}),
        "sex-independence": lambda: (by("SEX"), 20_000, "independence", 0.03, {}),
        "race4-separation": lambda: (by(race4), 100_000, "separation", 0.05, {}),
        "race4-independence": lambda: (by(race4), 50_000, "independence", 0.05, {}),
        "rare-outcome": lambda: (
            simulated(*rare),
            40_000,
            "equal_opportunity",
            0.1,
            {"budget": 0.1},
        ),
        "ten-levels": lambda: (simulated(*tied), 20_000, "separation", 0.06, {}),
        "twelve-groups": lambda: (simulated(*twelve), 30_000, "independence", 0.08, {}),
        "race6-small": lambda: (by("RAC1P", six), 3_000, "separation", None, {}),
    }


def trial(population, counts, criterion, **options):
    try:
        policy = eh.repair(counts, criterion=criterion, **options)
    except eh.RefusalError:
        return {"refused": True}
    gap, accuracy = population.measure(policy, criterion)
    return {
        "refused": False,
        "held": None if options["tolerance"] is None else bool(gap <= options["tolerance"]),
        "bound held": bool(gap <= policy.bound),
        "gap": gap,
        "gap forecast": policy.gaps.filter(criterion=criterion)["after"].max(),
        "accuracy": accuracy,
        "accuracy forecast": policy.overall.filter(measure="accuracy")["after"][0],
        "left to chance": policy.groups["left_to_chance"].max(),
    }


def study(population, size, criterion, tolerance, options, seeds):
    modes = {
        "promise": {"tolerance": tolerance},
        "textbook": {"tolerance": tolerance, "confidence": None},
        "best effort": {"tolerance": None},
    }
    if tolerance is None:
        del modes["promise"]
    trials = []
    for seed in seeds:
        counts = eh.tally(population.sample(size, seed), **COLUMNS)
        for mode, asked in modes.items():
            trials.append({"mode": mode} | trial(population, counts, criterion, **asked, **options))
    best = eh.repair(
        population.rows, criterion=criterion, **modes["textbook"], **options, **COLUMNS
    )
    means = (
        pl.from_dicts(trials, infer_schema_length=None).group_by("mode", maintain_order=True).mean()
    )
    return means.with_columns(best=population.measure(best, criterion)[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("acs")
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.draws)
    style = {"tbl_formatting": "MARKDOWN", "tbl_cols": -1, "tbl_width_chars": 200}
    style |= {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True}
    for name, make in cases(arguments.acs).items():
        if name in (arguments.only or [name]):
            case = make()
            with pl.Config(**style, float_precision=4):
                print(
                    f"{name}: {case[1]:,} rows, tolerance {case[3]}",
                    study(*case, seeds),
                    sep="\n",
                    flush=True,
                )


if __name__ == "__main__":
    main()
