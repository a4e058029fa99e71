import pytest
from threadpoolctl import threadpool_limits

from evenhand import rec
from evenhand.demos.news_log import simulated_news


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    """These arrays are too small for threads to do anything but spin."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def news():
    return simulated_news(60, seed=1)


@pytest.fixture(scope="session")
def log(news):
    return news.log()


@pytest.fixture(scope="session")
def quick():
    """Options for a run that is over at once, and withholds too few users to attack."""
    return {"attribute": "gender", "epochs": 2, "width": 16, "withhold": 0.2}


@pytest.fixture(scope="session")
def model(log, quick):
    return rec.train(log, **quick)


@pytest.fixture(scope="session")
def saved(news, model, tmp_path_factory):
    """A folder with the log in `data` and the model in `model`. Tests must not change it."""
    folder = tmp_path_factory.mktemp("saved")
    news.write(folder / "data")
    model.save(folder / "model")
    return folder


@pytest.fixture
def write(tmp_path):
    """Write files, given as a dict of name and text, and return their folder."""

    def written(files, encoding="utf-8"):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path

    return written


@pytest.fixture
def clicks_of():
    def clicks(log, user):
        row = log.users["user"].index_of(user)
        return log.items["item"][log.clicks.values[log.clicks.rows == row]].to_list()

    return clicks
