import pytest
from corpora import labelled, write

from fastembed import fasttext


@pytest.fixture(scope="session")
def train_file(tmp_path_factory):
    return write(tmp_path_factory.mktemp("labelled") / "train.txt", labelled(600))


@pytest.fixture(scope="session")
def valid_file(train_file):
    return write(train_file.with_name("valid.txt"), labelled(200))


@pytest.fixture
def fit(train_file):
    def fit(file=train_file, **options):
        defaults = {"dim": 9, "epoch": 10, "lr": 0.5, "bucket": 2000, "thread": 1}
        return fasttext.train_supervised(file, **defaults | options)

    return fit
