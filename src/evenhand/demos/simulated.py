"""Simulated tables whose truth is known, for the guides."""

import numpy as np
import polars as pl


def payroll(people: int = 3000, seed: int = 0) -> pl.DataFrame:
    """A simulated payroll.

    Women are in lower grades. Like for like they are paid 2% less, or 9% less in Sales.
    """
    random = np.random.default_rng(seed)
    is_woman = random.random(people) < 0.45
    families = ["Engineering", "Finance", "Operations", "Sales", "Support"]
    family = np.where(
        random.random(people) < 0.2, np.where(is_woman, 4, 0), random.integers(5, size=people)
    )
    years = np.round(random.gamma(2, np.where(is_woman, 3.6, 4)), 1)
    grade = np.clip(np.rint(random.normal(2.4 + 0.07 * years - 0.4 * is_woman, 1.1)), 1, 7)
    premium = np.array([0.25, 0.15, 0, 0.1, -0.1])[family] + 0.14 * grade + 0.006 * years
    penalty = is_woman * np.log(np.where(family == 3, 0.91, 0.98))
    return pl.DataFrame(
        {
            "employee": np.arange(1, people + 1),
            "sex": np.where(is_woman, "Female", "Male"),
            "family": np.array(families)[family],
            "grade": [f"G{each:.0f}" for each in grade],
            "years": years,
            "pay": np.round(32_000 * np.exp(random.normal(premium + penalty, 0.07)), -1),
        }
    )


def mortgages(people: int = 20_000, seed: int = 0) -> pl.DataFrame:
    """Simulated applications.

    Like for like, Black applicants' odds of denial are 1.5 times everyone else's, and rates do not
    differ. `tract_minority` all but tells who is Black.
    """
    random = np.random.default_rng(seed)
    race = random.choice(4, people, p=[0.66, 0.12, 0.14, 0.08])
    behind = np.array([0, 1, 0.6, -0.2])[race]
    credit = np.clip(np.rint(random.normal(725 - 38 * behind, 55)), 450, 850)
    debt = np.clip(random.normal(0.36 + 0.025 * behind, 0.09), 0.05, 0.8)
    loan = np.clip(random.normal(0.78 + 0.05 * behind, 0.12), 0.2, 1)
    purpose = random.choice(3, people, p=[0.6, 0.3, 0.1])
    risk = (725 - credit) / 55 + 6 * (debt - 0.36) + 2.5 * (loan - 0.78) + 0.3 * purpose - 2.8
    return pl.DataFrame(
        {
            "application": np.arange(1, people + 1),
            "race": np.array(["White", "Black", "Hispanic", "Asian"])[race],
            "credit_score": credit.astype(int),
            "debt_to_income": debt.round(3),
            "loan_to_value": loan.round(3),
            "purpose": np.array(["purchase", "refinance", "improvement"])[purpose],
            "tract_minority": random.beta(
                np.where(race == 1, 8, 2), np.where(race == 1, 2, 8)
            ).round(2),
            "denied": (random.logistic(size=people) < risk + np.log(1.5) * (race == 1)).astype(int),
            "rate": random.normal(6.7 + 0.12 * risk, 0.2).round(3),
        }
    )


def triage(people: int = 12_000, seed: int = 0) -> pl.DataFrame:
    """Simulated patients, with their `need` and a calibrated probability of each level of it."""
    random = np.random.default_rng(seed)
    is_woman = random.random(people) < 0.5
    severity = random.normal(-0.5 * is_woman)
    odds = np.exp([-1.6 * severity, 0.5 + 0.4 * random.normal(size=people), 1.6 * severity - 0.3])
    chances = odds / odds.sum(axis=0)
    levels = np.array(["low", "medium", "high"])
    need = levels[(random.random(people) > chances.cumsum(axis=0)[:-1]).sum(axis=0)]
    known = {
        "patient": np.arange(1, people + 1),
        "sex": np.where(is_woman, "Female", "Male"),
        "need": need,
    }
    return pl.DataFrame(
        known | {f"p_{name}": each.round(5) for name, each in zip(levels, chances, strict=True)}
    )
