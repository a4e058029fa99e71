"""How often the audit's intervals cover the truth, on simulated data with fixed seeds."""

import itertools

import numpy as np

import evenhand as eh
from evenhand.stats.intervals import Limits, critical, gap_limits, pair_count, wilson

DRAWS, SCORE_DRAWS = 4000, 300
SIZES = ([10], [30], [100], [1000], [10_000], [10, 10_000, 300])
TRUTHS = ((0.5, 0.5), (0.1, 0.1), (0.02, 0.02), (0.2, 0.6), (0.45, 0.5), (0.02, 0.1))


def interval(count, size, z):
    rate = count / size
    return gap_limits(*Limits.around(rate, *wilson(rate, size, z, corrected=True)).differences())


def gap_coverage(random):
    for groups, sizes, (least, most) in itertools.product((2, 3, 5, 10, 20), SIZES, TRUTHS):
        size, z = np.resize(sizes, groups), critical(0.95, pair_count(groups))
        counts = random.binomial(size, np.linspace(least, most, groups), (DRAWS, groups))
        counts, repeats = np.unique(counts, axis=0, return_counts=True)
        low, high = np.array([interval(count, size, z) for count in counts]).T
        yield np.average((low <= most - least) & (most - least <= high), weights=repeats)


def width_ratio(size):
    rates, z = np.array([0.3, 0.5]), critical(0.95)
    return np.ptp(interval(rates * size, size, z)) / (
        2 * z * np.sqrt((rates * (1 - rates)).sum() / size)
    )


def sufficiency_verdicts(random, shift, rows=20_000):
    for _ in range(SCORE_DRAWS):
        score = 0.9 * np.append(random.beta(2, 5, rows), random.beta(4, 3, rows))
        group = np.repeat([0, 1], rows)
        table = {"g": group, "s": score, "y": random.random(2 * rows) < score + shift * group}
        yield eh.audit(table, groups="g", label="y", score="s").score_sufficiency["verdict"][0]


if __name__ == "__main__":
    random = np.random.default_rng(0)
    coverage = list(gap_coverage(random))
    print(
        f"gap coverage in {len(coverage)} settings: "
        f"least {min(coverage):.3f}, median {np.median(coverage):.3f}"
    )
    print(
        f"width over the usual interval: {width_ratio(1000):.3f} at 1,000, "
        f"{width_ratio(10_000):.3f} at 10,000"
    )
    for shift in (0, 0.1):
        names, counts = np.unique(list(sufficiency_verdicts(random, shift)), return_counts=True)
        print(
            f"sufficiency, shift {shift}:", dict(zip(names.tolist(), counts.tolist(), strict=True))
        )
