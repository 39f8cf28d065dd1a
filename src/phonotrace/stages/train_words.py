"""Fit a word model to each fold."""

from typing import Any

from phonotrace.alignment.lexicon import Lexicon
from phonotrace.alignment.words import citation_form
from phonotrace.models.kinds import kind_named
from phonotrace.recognizer import Recognizer
from phonotrace.stages.trained import Training, train_folds
from phonotrace.stages.work import Work


def run(work: Work) -> None:
    train_folds(work, fit)


def fit(training: Training) -> dict[str, Recognizer]:
    data, tokens, side, model = (
        training.data,
        training.tokens,
        training.side(words=True),
        training.new_model(),
    )
    examples = side.frames(tokens), data.labels[tokens], data.lengths[tokens]
    options: dict[str, Any] = {"speakers": data.speakers[tokens]}
    if values := training.params.get("sweep"):
        key = kind_named(training.params["kind"]).shared_sweep
        fitted = zip(values, model.fit_sweep(*examples, values, **options), strict=True)
        return {f".{key}-{value}": training.recognizer(side.view, each) for value, each in fitted}
    if "lexicon" in training.params:
        lexicon = Lexicon.of(training.params["lexicon"], stress=False)
        forms = {label: citation_form(label, lexicon) for label in set(data.labels.tolist())}
        options["pronunciations"] = {label: phones for label, phones in forms.items() if phones}
    episodes = training.episodes() if hasattr(model, "explain") else None
    return {"": training.recognizer(side.view, model.fit(*examples, **options), episodes=episodes)}
