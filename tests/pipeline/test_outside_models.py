"""A user's own model, as `kind: package.module:Class`."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import command, configure, errors, run, table, word_corpus, write
from workdirs import computed_since, finished

import phonotrace
from phonotrace import InputError
from phonotrace.cli import main
from phonotrace.models.outside.model import OutsideModel
from phonotrace.plan import code
from phonotrace.plan.config import parse_config
from phonotrace.resources import ROOT

EXAMPLE = (ROOT / "examples/centroids.py").read_text()
LOGISTIC = """
import numpy as np
from sklearn.linear_model import LogisticRegression

from .pooling import pooled

class Model:
    def fit(self, X, y, lengths):
        self.inner_ = LogisticRegression().fit(pooled(X, lengths), y)
        self.classes_ = self.inner_.classes_

    def decision_function(self, X, lengths):
        return self.inner_.decision_function(pooled(X, lengths))
"""
POOLING = """
import numpy as np

def pooled(X, lengths):
    return np.array([each.mean(axis=0) for each in np.split(X, np.cumsum(lengths)[:-1])])
"""
# Unlike the installed command, `python -m` would look in the working directory first.
SAFE_PATH = {"PYTHONSAFEPATH": "1"}
MODELS = {
    "mine": {"kind": "centroids:NearestCentroid", "slices": [1, 4]},
    "logistic": {"kind": "lab.logistic:Model"},
}
EXPERIMENT = {
    "corpus": {"format": "manifest", "path": "corpus/words.csv"},
    "split": {"by": "speaker"},
    "models": MODELS,
}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    word_corpus(folder / "corpus", "AS")
    write(folder / "centroids.py", EXAMPLE)
    write(folder / "lab/logistic.py", LOGISTIC)
    write(folder / "lab/pooling.py", POOLING)
    write(folder / "sklearn.py", "raise SystemExit('this stood in for a library')")
    run(folder, {"e": EXPERIMENT}, env=SAFE_PATH)
    return folder


@pytest.fixture(autouse=True)
def fresh_imports(monkeypatch):
    """Each test has its own modules, as each command has its own process."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in ("centroids", "mine", "lab", "lab.logistic", "lab.pooling"):
        sys.modules.pop(name, None)
    code.outside_fingerprint.cache_clear()


def test_a_sweep_reaches_the_tables_and_the_report(work):
    found = errors(work, "e")
    assert list(found) == ["mine 1", "mine 4", "logistic"]
    assert max(found.values()) < 0.25
    assert len(table(work, "e", "comparisons")) >= 2
    assert "slices=4" in (work / "results/e/report.html").read_text()


def test_an_edit_of_an_imported_module_redoes_only_its_model(work, tmp_path):
    folder = shutil.copytree(work, tmp_path / "copy", symlinks=True)
    before = finished(folder)
    write(folder / "lab/pooling.py", POOLING.replace("each.mean(axis=0)", "np.zeros(1)"))
    assert (
        "is not what"
        in (
            command(
                folder,
                "export",
                "results/e",
                "logistic",
                "m.zarr",
                "--allow-import",
                ok=False,
                env=SAFE_PATH,
            )
        ).stderr
    )
    run(folder, {"e": EXPERIMENT}, env=SAFE_PATH)
    assert computed_since(before, folder) == ["evaluate", "report", "train"]
    assert errors(folder, "e") == errors(work, "e") | {"logistic": 0.5}


def test_stores_and_results_import_nothing_unless_asked(work, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(work)
    store = str(tmp_path / "mine.zarr")
    export = ["export", "results/e", "mine", store, "--set", "slices=4", "--fold", "f1"]
    assert main(export) == 1
    assert "--allow-import" in capsys.readouterr().err
    assert "centroids" not in sys.modules
    assert main([*export, "--allow-import"]) == 0
    del sys.modules["centroids"]

    rows = [
        row
        for row in table(work, "e", "predictions")
        if (row["speaker"], row["params"]) == ("f1", json.dumps({"slices": 4}))
    ]
    files = [f"corpus/{row['utterance']}.wav" for row in rows]
    with pytest.raises(InputError, match="allow_import=True"):
        phonotrace.load(store)
    assert main(["recognize", store, files[0]]) == main(["explain", store, files[0]]) == 1
    assert main(["inspect", store]) == 0
    assert "centroids" not in sys.modules

    assert main(["recognize", store, files[0], "--allow-import"]) == 0
    heard = phonotrace.load(store, allow_import=True).recognize(*files)
    assert [each["label"] for each in heard] == [row["predicted"] for row in rows]
    assert [each["confidence"] for each in heard] == pytest.approx(
        [float(row["confidence"]) for row in rows], abs=1e-3
    )


def test_a_state_that_is_not_arrays_is_refused_by_export(work, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(work)
    assert main(["export", "results/e", "logistic", str(tmp_path / "m"), "--allow-import"]) == 1
    assert "cannot save the LogisticRegression" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "edit", "message"),
    [
        ({"slice": 2}, None, "no keyword 'slice'; did you mean 'slices'"),
        ({"slices": []}, None, "the list is empty"),
        ({"kind": "mien:NearestCentroid"}, None, "there is no module 'mien'"),
        ({"kind": "mine.py:NearestCentroid"}, None, "there is no module 'mine.py'"),
        ({"kind": "mine.NearestCentroid"}, None, "package.module:Class"),
        ({"kind": "mine:Nearest_Centroid"}, None, "did you mean 'NearestCentroid'"),
        ({}, ("import numpy as np", "import nosuch"), "mine.py, line 7 (ModuleNotFoundError"),
        ({}, ("import numpy as np", "import ("), "mine.py, line 7"),
        ({}, ("def fit(self, X, y, lengths)", "def fit(self, X, y)"), "fit(X, y, lengths)"),
        ({}, ("self.classes_", "self.words_"), "must set classes_"),
        ({}, ("axis=2)", "axis=2).T"), "gave the shape (2, 60), but must give (60, 2)"),
    ],
)
def test_check_names_the_mistake(work, here, capsys, model, edit, message):
    write("mine.py", EXAMPLE.replace(*edit) if edit else EXAMPLE)
    corpus = {"format": "manifest", "path": str(work / "corpus/words.csv")}
    models = {"m": {"kind": "mine:NearestCentroid"} | model}
    configure(".", {"e": {"corpus": corpus, "models": models}})
    assert main(["check"]) == 1
    assert message in capsys.readouterr().err


def test_planning_imports_neither_the_model_nor_numpy(work):
    script = (
        "import sys; from phonotrace.cli import main; main(['status']); "
        "assert not {'numpy', 'centroids', 'lab'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-P", "-c", script], cwd=work, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"e: up to date\n"), done.stderr


def test_keywords_are_typed_and_lists_sweep():
    model = {"kind": "a:B", "n": ["1", "1", "null"], "x": "1e-3", "adapt": "No", "at": [["2", "b"]]}
    raw = {"experiments": {"e": EXPERIMENT | {"models": {"m": model}}}}
    fixed = {"x": 0.001, "adapt": False, "at": [2, "b"]}
    runs = parse_config(raw).experiments["e"]
    assert [each.model.keywords for each in runs] == [{"n": 1} | fixed, fixed]


def test_unsorted_classes_and_numbered_keys_survive_saving(here):
    source = EXAMPLE.replace("np.unique(y)", "np.unique(y)[::-1]; self.names_ = {1: 'one'}")
    write("mine.py", source)
    X, y = np.arange(12.0)[:, None], np.repeat(["a", "b", "c"], 4)
    phonotrace.save(OutsideModel(target="mine:NearestCentroid").fit(X, y), "m.zarr")
    model = phonotrace.load("m.zarr", allow_import=True)
    assert model.predict(X).tolist() == y.tolist()
    assert model.state_["names_"] == {1: "one"}
