import shutil

import pytest
from helpers import run, word_corpus


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A working directory after one small run, of the experiment `e`. Tests must not change it."""
    folder = tmp_path_factory.mktemp("finished")
    word_corpus(folder / "corpus", "AB")
    table = folder / "corpus/words.csv"
    # A capital letter keeps a speaker's name out of the file name of their fold's model.
    table.write_text(table.read_text().replace(",f2,", ",Zoe,"))
    hmm = {"kind": "hmm", "mixtures": [1, 2], "features": {"normalize": ["none", "global"]}}
    experiment = {
        "corpus": {"format": "manifest", "path": "corpus/words.csv"},
        "split": {"by": "speaker"},
        "models": {"m": {"kind": "minerva2"}, "h": hmm},
        "report": {"examples": 0},
    }
    run(folder, {"e": experiment})
    return folder


@pytest.fixture
def workdir(finished_run, tmp_path, monkeypatch):
    """A copy of `finished_run`, as the current directory."""
    folder = shutil.copytree(finished_run, tmp_path / "work", symlinks=True)
    monkeypatch.chdir(folder)
    return folder
