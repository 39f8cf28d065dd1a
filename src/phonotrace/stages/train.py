"""Fit a word model to each fold."""

from phonotrace.stages import trained
from phonotrace.stages.dataset import dataset_of
from phonotrace.stages.work import Work


def run(work: Work) -> None:
    folds = _own_folds(work)
    work.write_json("models.json", dict(zip(folds, work.spread(_train_fold, folds), strict=True)))


def _own_folds(work: Work) -> list[int]:
    return list(work.own_share(range(len(dataset_of(work).folds))))


def _train_fold(work: Work, number: int) -> list[str]:
    data = dataset_of(work)
    tokens = data.folds[number].train
    view = data.fit_view(work.params["view"], tokens)
    examples = data.side(view, tokens).frames(tokens), data.labels[tokens], data.lengths[tokens]
    model = trained.new_model(work, data, len(_own_folds(work)))
    if sizes := work.params.get("sweep"):
        fitted = model.fit_sweep(*examples, sizes, speakers=data.speakers[tokens])
        models = {f".mixtures-{size}": each for size, each in zip(sizes, fitted, strict=True)}
    else:
        models = {"": model.fit(*examples, speakers=data.speakers[tokens])}
    return trained.save_fold(work, data, number, view, models)
