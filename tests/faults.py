"""Simulated inputs on which an audit or a repair is easily wrong. Each says what is true of it."""

import numpy as np
from scipy.special import expit


def rare_false_alarms(rows=100_000):
    """The FPR is 1% for a and 5% for b."""
    random = np.random.default_rng(0)
    in_b, y = random.random(rows) < 0.5, random.random(rows) < 0.02
    chance = np.select([y, in_b], [0.8, 0.05], 0.01)
    return {"g": np.where(in_b, "b", "a"), "y": y, "d": random.random(rows) < chance}


def insufficient(kind, rows=100_000):
    """A score that means different things in a and b, by too little for a mean difference."""
    random = np.random.default_rng(0)
    in_b, u = random.random(rows) < 0.5, random.random(rows)
    s = {
        "rare": random.beta(1, 40, rows),
        "tail": random.beta(1, 8, rows),
        "cancelling": u,
        "apart": 0.51 * u + 0.49 * in_b,
    }[kind]
    wave = 0.3 * (-1) ** np.floor(20 * s)
    for_a, for_b = {
        "rare": (s, 2.5 * s),
        "tail": (s, s * (s < np.quantile(s, 0.92))),
        "cancelling": (0.5 - wave, 0.5 + wave),
        "apart": (s, np.where(s > 0.51, 0.02, s)),
    }[kind]
    return {
        "g": np.where(in_b, "b", "a"),
        "s": s,
        "y": random.random(rows) < np.where(in_b, for_b, for_a),
    }


def requisitions(count=300, groups=2, edge=0.6, seed=0):
    """One hire in each requisition. Group 1 has `edge` times the others' chance."""
    random = np.random.default_rng(seed)
    req = np.arange(count).repeat(random.integers(8, 31, count))
    lean = random.uniform(0.2, 0.8, count)[req]
    group = np.where(random.random(len(req)) < lean, 0, random.integers(1, groups, len(req)))
    race = random.exponential(size=len(req)) / np.where(group == 1, edge, 1)
    first = np.minimum.reduceat(race, np.searchsorted(req, np.arange(count)))
    return {"req": req, "g": group, "d": race == first[req]}


def panel(seed, people=200):
    """No drift between the groups, though each person has a trend of their own."""
    random = np.random.default_rng(seed)
    person, period = np.arange(people * 30) // 30, np.arange(people * 30) % 6 + 1
    chance = expit(random.normal(size=people)[person] * (period - 3.5))
    return {
        "g": person % 2,
        "person": person,
        "period": period,
        "d": random.random(len(person)) < chance,
    }


def stratified_sample(seed=0, rows=20_000, shift=-0.4, design="high scores thinned"):
    """A sample with exact weights. The log-odds are N(0, 1) in a, and N(shift, 1) in b."""
    random = np.random.default_rng(seed)
    in_b = random.random(rows) < 0.5
    odds = random.normal(shift * in_b)
    y = random.random(rows) < expit(2 * odds - 2)
    chance = {
        "high scores thinned": np.where(odds > 1, 0.1, 1),
        "falling with the score": expit(-1.5 * odds).clip(0.05),
        "cases and controls": np.where(y, 1, 0.15),
    }[design]
    whole = {"g": np.where(in_b, "b", "a"), "s": expit(odds), "y": y, "w": 1 / chance}
    kept = random.random(rows) < chance
    return {name: values[kept] for name, values in whole.items()}


def repeated_people(seed=0, people=6000, each=4):
    """X, y, groups and ids. A person's rows are nearly alike, so a forest can memorise them."""
    random = np.random.default_rng(seed)
    group = random.integers(2, size=people)
    own = random.normal(group[:, None] * [1, 0, 2])
    y = (random.random(people) < expit(1.5 * own[:, 0] - 1.5)).astype(int)
    ids = np.arange(people * each) // each
    return random.normal(own[ids], 0.01), y[ids], group[ids], ids


def single_precision_ties(rows):
    """One score in 125 is 0.7 as single precision has it, which is a little under 0.7."""
    random = np.random.default_rng(0)
    score = random.random(rows, dtype=np.float32)
    score[random.random(rows) < 0.008] = 0.7
    return {"g": random.choice(["a", "b"], rows), "s": score}


def dated_log(pattern, rows=12_000):
    """The gap widens through 2024."""
    random = np.random.default_rng(0)
    day, is_f = random.integers(366, size=rows), random.random(rows) < 0.5
    dates = (np.datetime64("2024-01-01") + day.astype("timedelta64[D]")).tolist()
    return {
        "date": [each.strftime(pattern) for each in dates],
        "g": np.where(is_f, "F", "M"),
        "d": random.random(rows) < 0.5 - is_f * day / 1220,
    }


def probable_groups(seed=0, rows=20_000, groups=3, sharpness=1.0, leak=0.0):
    """Calibrated probabilities `p0`, `p1`, ... Group 0 is selected at 0.3, and the last at 0.45.

    With a `leak`, the probability of group 0 lowers a person's chance whatever their group.
    """
    random = np.random.default_rng(seed)
    chances = random.dirichlet(np.linspace(1, 3, groups) / groups / sharpness, rows)
    group = (random.random((rows, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
    y = random.random(rows) < 0.4
    usual = np.linspace(0.3, 0.45, groups)[group] + 0.3 * (y - 0.4) - leak * chances[:, 0]
    columns = {f"p{at}": each for at, each in enumerate(chances.T)}
    return columns | {"g": group, "y": y, "d": random.random(rows) < usual}
