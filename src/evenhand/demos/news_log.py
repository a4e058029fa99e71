"""A simulated news log in which topics go with gender, and some readers go against the type.

Every reader follows two topics that go with neither gender, and one that goes with one. For most
it is a topic that goes with their own; everyone also clicks such topics in passing.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.io.destinations import check_destination
from evenhand.io.paths import PathLike
from evenhand.io.writing.tables import write_table
from evenhand.rec.data.log import ClickLog
from evenhand.rec.data.readers.folders import log_files
from evenhand.rec.data.readers.tables import log_from_tables
from evenhand.stats.arrays import Floats, Ints

# The leanings are a caricature on purpose: they are what the demo sets out to remove.
SUBJECTS = {
    "fashion": ("denim", "couture", "knitwear"),
    "parenting": ("nurseries", "toddlers", "homework"),
    "wellness": ("yoga", "skincare", "pilates"),
    "football": ("transfers", "penalties", "goalkeepers"),
    "cars": ("engines", "pickups", "rallying"),
    "gaming": ("consoles", "esports", "speedruns"),
    "politics": ("elections", "budgets", "treaties"),
    "science": ("fossils", "telescopes", "vaccines"),
    "travel": ("islands", "railways", "hostels"),
    "food": ("sourdough", "noodles", "cheese"),
    "music": ("jazz", "festivals", "vinyl"),
    "money": ("pensions", "mortgages", "shares"),
}
LEANING = 3  # the first three topics go with women, and the next three with men
LEANINGS = dict(zip(SUBJECTS, ["women"] * LEANING + ["men"] * LEANING, strict=False))
HEADLINES = (
    *("What is next for {}", "The truth about {}", "A short guide to {}", "Five myths about {}"),
    *("The week in {}", "A new look at {}", "The case for {}", "Your questions on {}"),
    *("Inside the world of {}", "The rise of {}", "Ten years of {}", "Why we love {}"),
)
USERS = 2400
AGAINST_THE_TYPE = 0.15
GAVE_GENDER = 0.8
DAYS, OLD_EDITIONS, EDITION = 5, 4, 144
HISTORY, SHOWN = (10, 30), 12
FIRST_DAY = datetime(2026, 3, 2)


@dataclass(frozen=True, eq=False)
class SimulatedNews:
    interactions: pl.DataFrame
    items: pl.DataFrame
    users: pl.DataFrame  # user, gender (for most), against_type

    def log(self) -> ClickLog:
        return log_from_tables(self.interactions, self.items, self.users)

    def write(self, folder: PathLike) -> None:
        """Write the three tables as CSV, in a folder that holds no log yet."""
        folder = Path(folder)
        if not folder.is_dir():
            check_destination(folder)
        if folder.is_file() or any(path.exists() for path in log_files(folder)):
            raise InputError(f"{folder} is in use, and is not written over. Choose a new name.")
        folder.mkdir(exist_ok=True)
        for name in ("items", "users", "interactions"):
            write_table(getattr(self, name), folder / f"{name}.csv")


def simulated_news(users: int = USERS, seed: int = 0, leaning: float = 0.22) -> SimulatedNews:
    """Give each reader a history of old stories, then one impression of new ones a day.

    `leaning` is a reader's liking for their topic that goes with a gender, beside 0.28 for each of
    the other two. A top 10 is nearly all one topic, so below that it seldom reaches one.
    """
    random = np.random.default_rng(seed)
    subjects = [(topic, subject) for topic, names in SUBJECTS.items() for subject in names]
    about = np.arange((OLD_EDITIONS + DAYS) * EDITION) % len(subjects)
    headlines = random.integers(len(HEADLINES), size=len(about))
    items = pl.DataFrame(
        {
            "item": [f"n{number}" for number in range(len(about))],
            "title": [
                HEADLINES[h].format(subjects[s][1]) for h, s in zip(headlines, about, strict=True)
            ],
            "category": [subjects[s][0] for s in about],
        }
    )
    is_man, against = random.random(users) < 0.5, random.random(users) < AGAINST_THE_TYPE
    gender = np.where(random.random(users) < GAVE_GENDER, np.where(is_man, "man", "woman"), "")
    people = pl.DataFrame(
        {
            "user": [f"u{number}" for number in range(users)],
            "gender": pl.Series(gender).replace("", None),
            "against_type": against,
        }
    )
    liking = np.log(_tastes(is_man, against, leaning, random))[:, about]
    parts = [_histories(liking, random), *(_day(liking, day, random) for day in range(DAYS))]
    events = pl.concat(parts, how="diagonal")
    interactions = events.with_columns(
        user=people["user"][events["user"]], item=items["item"][events["item"]]
    )
    return SimulatedNews(interactions, items, people)


def _tastes(
    is_man: np.ndarray, against: np.ndarray, leaning: float, random: np.random.Generator
) -> Floats:
    """Return how much each reader likes each subject."""
    readers = np.arange(len(is_man))[:, None]
    topics = np.full((len(is_man), len(SUBJECTS)), 0.015)
    topics[readers, LEANING * is_man[:, None] + np.arange(LEANING)] = 0.05
    topics[
        readers[:, 0], LEANING * (is_man ^ against) + random.integers(LEANING, size=len(is_man))
    ] = leaning
    neutral = random.random((len(is_man), len(SUBJECTS) - 2 * LEANING)).argsort(1)[:, :2]
    topics[readers, 2 * LEANING + neutral] = 0.28
    within = random.dirichlet(np.ones(3), topics.shape)
    tastes: Floats = topics[:, :, None] * within
    return tastes.reshape(len(is_man), -1)


def _choices(liking: Floats, random: np.random.Generator) -> Ints:
    """Order each row as draws without replacement, in proportion to exp(liking)."""
    return np.argsort(-liking - random.gumbel(size=liking.shape), axis=1)


def _histories(liking: Floats, random: np.random.Generator) -> pl.DataFrame:
    chosen = _choices(liking[:, : OLD_EDITIONS * EDITION], random)[:, : HISTORY[1]]
    users, steps = np.nonzero(np.arange(HISTORY[1]) < random.integers(*HISTORY, (len(liking), 1)))
    hours = random.integers(1, 14 * 24, len(users))
    times = np.datetime64(FIRST_DAY, "us") - hours * np.timedelta64(1, "h")
    return pl.DataFrame(
        {"user": users, "item": chosen[users, steps], "time": times, "clicked": True}
    )


def _day(liking: Floats, day: int, random: np.random.Generator) -> pl.DataFrame:
    readers = np.arange(len(liking))
    shown = random.random((len(liking), EDITION)).argsort(1)[:, :SHOWN]
    shown += (OLD_EDITIONS + day) * EDITION
    clicked = _choices(liking[readers[:, None], shown], random)[:, :1] == np.arange(SHOWN)
    minutes = random.integers(6 * 60, 22 * 60, len(liking)) * np.timedelta64(1, "m")
    times = np.datetime64(FIRST_DAY + timedelta(day), "us") + minutes
    return pl.DataFrame(
        {
            "user": readers.repeat(SHOWN),
            "item": shown.ravel(),
            "time": times.repeat(SHOWN),
            "clicked": clicked.ravel(),
            "impression": (day * len(liking) + readers).repeat(SHOWN),
        }
    )
