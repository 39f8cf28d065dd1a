"""phonotrace deletes or replaces only what it can prove that it wrote."""

import fcntl
import os
import shutil
from pathlib import Path

import pytest
import yaml
from helpers import command, configure, table, write
from workdirs import as_first_release, chunk_of, damage, edit_json, finished, snapshot

from phonotrace.cli import main
from phonotrace.plan import cache
from phonotrace.plan.publication import Publication

KEY = "0123456789abcdef0123"


def plant(*paths):
    return [write(path, f"mine: {path}") for path in paths]


def are_as_planted(paths):
    return all(path.read_text() == f"mine: {path}" for path in paths)


def experiments():
    return yaml.safe_load(Path("config.yaml").read_text())["experiments"]


@pytest.mark.parametrize("released", [False, True])
def test_clean_deletes_its_own_files_and_no_others(workdir, released):
    features, split = next(workdir.glob("cache/features/*")), next(workdir.glob("cache/split/*"))
    if released:
        for path in finished(workdir):
            edit_json(path, lambda record: [record.pop(key) for key in ("digests", "stamps")])
    mine = plant(
        "cache/train/speaker1/a.wav",
        "cache/features/wav2vec/provenance.json",
        f"cache/features/{KEY}/provenance.json",
        "cache/features/.hidden/a.npy",
        "cache/orders/pizza.json",
        f"cache/orders/train-{KEY}.json",
        features / "notes.txt",
        features / "features.zarr/features/notes.txt",
        split / "folds.json",
    )
    copy = Path(shutil.copytree(features, "cache/features/my copy"))
    (empty := features / "empty").mkdir()
    (link := Path("cache/score", KEY)).symlink_to(copy.absolute())
    killed = write(f"cache/train/.{KEY}.0123abcd/half.json", "{")
    shutil.rmtree("results")
    Path("config.yaml").unlink()

    before = snapshot(workdir)
    assert main(["clean", "--dry-run"]) == 0
    assert snapshot(workdir) == before
    copied = snapshot(copy)
    assert main(["clean"]) == 0
    assert are_as_planted(mine)
    assert snapshot(copy) == copied
    assert empty.is_dir() and link.is_symlink() and not killed.parent.exists()
    left = {path.absolute() for path in Path("cache").rglob("*") if path.is_file()}
    left = {path for path in left if not {"my copy", "digests", ".phonotrace"} & set(path.parts)}
    assert left == {path.absolute() for path in mine}


def test_clean_keeps_what_damaged_results_and_a_users_links_lead_to(workdir):
    Path("config.yaml").unlink()
    next(workdir.glob("cache/evaluate/*/metrics.csv")).unlink()
    before = finished(workdir)
    assert main(["clean"]) == 0
    assert finished(workdir) == before

    store = Path("results/e/features.zarr").resolve()
    shutil.rmtree("results/e")
    Path("results/mine.zarr").symlink_to(store)
    assert main(["clean"]) == 0
    assert sorted(path.parts[-3] for path in finished(workdir)) == ["features", "ingest"]


def test_clean_is_refused_during_a_run(workdir, capsys):
    with Path("cache/.phonotrace/running").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert main(["clean"]) == 1
    assert "a run is using this cache" in capsys.readouterr().err


@pytest.mark.parametrize("released", [False, True])
def test_a_run_keeps_a_users_files_links_and_folders(workdir, released):
    results = Path("results/e")
    if released:
        as_first_release(results)
    store = (results / "features.zarr").resolve()
    mine = plant(results / "notes.txt", store / "notes.txt", "logs/mine.log", "logs/train/a.log")
    links = {
        results / "shortcut": Path("/nowhere/cache/thing"),
        results / "favourite.zarr": (results / "m.scores.zarr").readlink(),
    }
    for link, target in links.items():
        link.symlink_to(target)
    folders = [results / "plots", results / "models/mine", results / "models/h.normalize-none/mine"]
    for folder in folders:
        folder.mkdir()
    (results / "predictions.csv").unlink()
    (results / "predictions.csv").symlink_to("../../absent.csv")
    write(results / "metrics.csv", "edited")
    (results / "metrics.edited-1.csv").symlink_to("absent")
    log = write(f"logs/features/{store.parent.name}.log", "what I made of this")
    content = damage(chunk := chunk_of(store))
    scores = results / "h.normalize-none.scores.zarr"
    shutil.copytree(scores, "copy")
    scores.unlink()
    write(Path("copy").rename(scores) / "notes.txt", "in my copy")
    changed = experiments()
    del changed["e"]["models"]["h"]
    configure(workdir, changed)

    command(workdir, "run", "--quiet", "all")
    assert are_as_planted(mine)
    assert {link: link.readlink() for link in links} == links
    assert all(folder.is_dir() for folder in folders)
    assert not Path("absent.csv").exists()
    assert (results / "predictions.edited-1.csv").readlink() == Path("../../absent.csv")
    assert (results / "metrics.edited-2.csv").read_text() == "edited"
    assert log.with_suffix(".earlier-1.log").read_text() == "what I made of this"
    assert chunk.read_bytes() == content
    assert (store.with_suffix(".zarr.edited-1") / chunk.relative_to(store)).read_bytes() != content
    # What was phonotrace's, and is out of date, has gone.
    assert len(table(workdir, "e")) == 1
    assert not list(results.rglob("fold*.zarr"))
    (copy,) = results.glob("h.*")
    assert (copy.name, (copy / "notes.txt").read_text()) == (
        f"{scores.stem}.edited-1.zarr",
        "in my copy",
    )
    assert not (results / "models/h.normalize-global").exists()


def published(folder, **contents):
    (folder / "e/.phonotrace").mkdir(parents=True, exist_ok=True)
    sources = {name: write(folder / "job" / name, text) for name, text in contents.items()}
    return list(Publication(folder / "e").update(sources, {}))


def test_publishing_into_a_users_own_folder_loses_nothing(tmp_path):
    for name in ("a.csv", "figures", "b.csv/inside", "c.TextGrid"):
        write(tmp_path / "e" / name, "mine")
    names = ("a.csv", "figures/x.svg", "b.csv", "c.TextGrid")
    assert len(published(tmp_path, **dict.fromkeys(names, "ours"))) == 4
    for name in ("a.edited-1.csv", "figures.edited-1", "b.edited-1.csv/inside", "c.TextGrid"):
        assert (tmp_path / "e" / name).read_text() == "mine"
    assert {(tmp_path / "e" / name).read_text() for name in names[:3]} == {"ours"}


def test_a_name_that_is_no_longer_published_is_the_users(tmp_path):
    published(tmp_path, table="first")
    published(tmp_path)
    assert not (tmp_path / "e/table").exists()
    restored = write(tmp_path / "e/table", "first")
    assert published(tmp_path) == []
    assert restored.read_text() == "first"


def test_a_job_made_again_replaces_its_own_files_and_drops_those_it_no_longer_writes(tmp_path):
    folder = tmp_path / "train" / KEY

    def compute(replace, **contents):
        scratch = cache.scratch_for(folder)
        for name, text in contents.items():
            write(scratch / name, text)
        cache.seal(scratch, {"stage": "train", "key": KEY, "inputs": {}})
        return cache.install(scratch, folder, replace=replace)

    compute(False, a="1", b="1")
    write(folder / "c", "mine")
    assert compute(False, a="2") == []
    assert (folder / "a").read_text() == "1"
    assert compute(True, a="2", c="2") == [folder / "c.edited-1"]
    contents = {path.name: path.read_text() for path in folder.glob("[abc]*")}
    assert contents == {"a": "2", "c": "2", "c.edited-1": "mine"}
    assert cache.is_whole(folder, thorough=True)


def test_a_corpus_where_its_own_results_would_go_is_refused(workdir, capsys):
    Path("corpus").rename("results/mine")
    corpus = {"format": "manifest", "path": "results/mine/words.csv"}
    configure(workdir, {"mine": experiments()["e"] | {"corpus": corpus}})
    assert main(["status"]) == 1
    assert "move the corpus, or rename the experiment" in capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments",
    [
        "export results/e m {}",
        "inspect results/e/features.zarr --plot {}",
        "init corpus -o {}",
        "align corpus/audio/f1/0.wav A -o {}",
    ],
)
def test_no_command_writes_onto_an_existing_path(workdir, arguments, capsys):
    shutil.copytree(next(workdir.glob("results/e/models/*/*.zarr")), "model.png")
    plant("file.png", "model.png/notes.txt")
    Path("empty.png").mkdir()
    Path("dangling.png").symlink_to("nowhere.png")
    before = snapshot(workdir)
    for name in ("file.png", "model.png", "empty.png", "dangling.png", f"dangling.png{os.sep}"):
        assert main(arguments.format(name).split()) == 1
        assert f"{name} exists" in capsys.readouterr().err
    assert snapshot(workdir) == before
