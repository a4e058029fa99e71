"""How often the default standard fails equal groups, and how often it passes large ones.

    python benchmarks/verdicts.py

All the data are simulated.
"""

import numpy as np

import evenhand as eh

RATES = (0.005, 0.02, 0.1, 0.5)
SIZES = ([30, 30], [1000, 1000], [10, 50_000], [8, 60, 900, 20_000], [100] * 12)
LARGE = 100_000


def of_decisions(random, rate, sizes):
    """Every group has this selection rate and base rate, and the same skill."""
    hits = rate * (rate + 0.6 * (1 - rate))
    shares = [hits, rate - hits, rate - hits, 1 - 2 * rate + hits]
    cells = np.array([random.multinomial(size, shares) for size in sizes])
    groups, each = np.arange(len(sizes)).repeat(4), len(sizes)
    outcomes, decisions = [1, 0, 1, 0] * each, [1, 1, 0, 0] * each
    return eh.audit(groups=groups, label=outcomes, decision=decisions, count=cells.ravel())


def of_scores(random, rate, sizes, apart=1.0):
    """A calibrated score with this mean. `apart` moves the last group's odds."""
    groups = np.arange(len(sizes)).repeat(sizes)
    score = random.beta(2 * np.where(groups == len(sizes) - 1, apart, 1), 2 * (1 - rate) / rate)
    return eh.audit(groups=groups, score=score, label=random.random(len(score)) < score)


def shares_of(verdict, audits):
    """For each criterion, the share of audits with this verdict."""
    found = [dict(audit.verdicts.select("criterion", "verdict").rows()) for audit in audits]
    return {name: np.mean([each[name] == verdict for each in found]) for name in found[0]}


def main():
    random = np.random.default_rng(0)
    for name, audit, runs in (("decisions", of_decisions, 500), ("scores", of_scores, 100)):
        settings = [(rate, sizes) for rate in RATES for sizes in SIZES]
        failed = [
            max(shares_of("exceeds", [audit(random, *setting) for _ in range(runs)]).values())
            for setting in settings
        ]
        worst = settings[int(np.argmax(failed))]
        print(f"Equal groups, {name}: `exceeds` in at most {max(failed):.1%} of {runs}, at {worst}")
    for rate in RATES[1:]:
        audits = [of_decisions(random, rate, [LARGE] * 2) for _ in range(500)]
        print(
            f"Selection rates of {rate:.0%}: `within` in "
            f"{shares_of('within', audits)['independence']:.1%} of 500"
        )
        for apart in (1.0, 1.5):
            audits = [of_scores(random, rate, [LARGE] * 2, apart) for _ in range(100)]
            calibrated = np.mean(
                [(each.calibration_error["verdict"] == "within").all() for each in audits]
            )
            print(
                f"A calibrated score with mean {rate:.0%}, odds {apart} apart: sufficiency "
                "`within` in "
                f"{shares_of('within', audits)['sufficiency']:.0%} of 100, calibration in "
                f"{calibrated:.0%}"
            )


if __name__ == "__main__":
    main()
