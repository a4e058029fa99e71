"""AIF360's LFR at its defaults. estimators_speed.py runs this in AIF360's own environment."""

import logging
import sys
import time

import numpy as np
import pandas as pd

logging.disable(logging.WARNING)  # AIF360 lists each optional package that it lacks

from aif360.algorithms.preprocessing import LFR  # noqa: E402
from aif360.datasets import BinaryLabelDataset  # noqa: E402


def dataset(X, y, male):
    rows = pd.DataFrame(X).add_prefix("x").assign(y=y, male=male)
    made = BinaryLabelDataset(df=rows, label_names=["y"], protected_attribute_names=["male"])
    made.features = X  # the same features as evenhand gets, which leave the group out
    return made


given, taken = sys.argv[1:]
arrays = list(np.load(given).values())
train, test = dataset(*arrays[:3]), dataset(*arrays[3:])
start = time.process_time()
model = LFR([{"male": 0}], [{"male": 1}], seed=0).fit(train)
seconds = time.process_time() - start
np.savez(taken, seconds=seconds, chances=model.transform(test).scores.ravel())
