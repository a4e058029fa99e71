"""Do the intervals of `explain` cover the truth?

    python benchmarks/explaining.py [--draws 1000]

All the data are simulated, and draw i is seeded by i.
"""

import argparse

import numpy as np
from scipy.special import expit

import evenhand as eh

SETTINGS = {
    "2,000 rows": (2000, 0.3, {}),
    "2,000 rows, weights": (2000, 0.3, {"weight": "w"}),
    "2,000 rows, 100 clusters": (2000, 0.3, {"cluster": "c"}),
    "300 rows, about 25 in the group": (300, 0.08, {}),
}


def people(seed, rows, in_group, clustered=False):
    """The gap left is 0.2. The parts are 0.5 for x, −0.16 for k and 0 for z."""
    random = np.random.default_rng(seed)
    c = random.integers(100, size=rows)
    lean, shared = random.normal(size=(2, 100))[:, c] * clustered
    g = random.random(rows) < in_group * (1 + 0.8 * np.sign(lean))
    x = random.normal(0.5 * g + 0.5 * shared)
    z = random.normal(0.3 * g)
    k = random.random(rows) < 0.3 + 0.2 * g
    signal = 0.2 * g + x - 0.8 * k
    noise = random.normal(size=100)[c] * clustered
    return {
        "g": g * 1,
        "x": x,
        "z": z,
        "k": k,
        "c": c,
        "w": random.lognormal(0, 0.7, rows),
        "y": random.normal(signal + noise, 1 + 0.5 * g),
        "d": random.random(rows) < expit(signal - 1),
    }


def covers(table, truth, low="low", high="high"):
    return ((table[low].to_numpy() <= truth) & (truth <= table[high].to_numpy())) * 1.0


def coverage(draws):
    for name, (rows, in_group, design) in SETTINGS.items():
        found = []
        for seed in range(draws):
            data = people(seed, rows, in_group, "cluster" in design)
            options = {"groups": "g", "reference": 0, "controls": ["x", "k", "z"], **design}
            why = eh.explain(data, amount="y", **options)
            logit = eh.explain(data, decision="d", model="logit", **options)
            odds = covers(
                logit.gaps.drop_nulls("value"), np.exp(0.2), "odds_ratio_low", "odds_ratio_high"
            )
            found.append(
                [
                    *covers(why.gaps, 0.54, "raw_low", "raw_high"),
                    *covers(why.gaps, 0.2),
                    *covers(why.drivers, [0.5, -0.16, 0]),
                    *(odds if len(odds) else [np.nan]),
                ]
            )
        names = ("raw", "adjusted", "part x", "part k", "part z", "odds ratio")
        shares = zip(names, np.nanmean(found, axis=0), strict=True)
        print(f"{name}: " + ", ".join(f"{each} {share:.1%}" for each, share in shares), flush=True)


def curve(draws):
    for rows in (2000, 20_000):
        held = {"linear": [], "boosting": []}
        for seed in range(draws):
            random = np.random.default_rng(seed)
            x, z = random.normal(size=(2, rows))
            data = {"g": random.random(rows) < expit(np.abs(x) + 0.5 * z - 1.3), "x": x, "z": z}
            data["y"] = random.normal(x**2 + np.sin(2 * z))
            for model, own in held.items():
                own += [
                    *covers(
                        eh.explain(
                            data, groups="g", amount="y", controls=["x", "z"], model=model
                        ).gaps,
                        0,
                    )
                ]
        print(
            f"A curve, {rows:,} rows: "
            + ", ".join(f"{model} covers 0 in {np.mean(own):.1%}" for model, own in held.items()),
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=1000)
    draws = parser.parse_args().draws
    curve(draws // 5)
    coverage(draws)
