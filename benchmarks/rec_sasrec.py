"""Print the CPU seconds of one SASRec epoch on MovieLens-100K. Run by RecBole's interpreter."""

import time

from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.model.sequential_recommender import SASRec
from recbole.trainer import Trainer

# RecBole's defaults. Its cross-entropy loss takes no negatives, and it insists on being told so.
options = {"train_neg_sample_args": None, "use_gpu": False, "show_progress": False}
config = Config(model="SASRec", dataset="ml-100k", config_dict=options)
train, _, _ = data_preparation(config, create_dataset(config))
trainer = Trainer(config, SASRec(config, train.dataset))
started = time.process_time()
trainer._train_epoch(train, 0)
print(time.process_time() - started)
