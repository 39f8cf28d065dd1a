"""Fit a model of phone states, and a decoder, to each fold."""

from phonotrace.alignment import continuous
from phonotrace.alignment.lexicon import Lexicon
from phonotrace.alignment.settings import DecoderSettings
from phonotrace.recognizer import Recognizer
from phonotrace.stages.trained import Training, train_folds
from phonotrace.stages.work import Work


def run(work: Work) -> None:
    train_folds(work, fit)


def fit(training: Training) -> dict[str, Recognizer]:
    data, tokens, params = training.data, training.tokens, training.params
    side, model = training.side(), training.new_model()
    sentences = continuous.Sentences(
        [data.utterances[i] for i in tokens],
        side.frames(tokens),
        data.lengths[tokens],
        data.times(tokens),
        data.speakers[tokens],
    )
    decoder = continuous.train(
        model,
        sentences,
        DecoderSettings(**params["decoder"]),
        Lexicon.of(params["lexicon"]),
        params["seed"],
    )
    return {"": training.recognizer(side.view, model, decoder=decoder)}
