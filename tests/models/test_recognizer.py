import numpy as np
import pytest
from helpers import tone, wav

from phonotrace import FrontEnd, InputError, Minerva2, Recognizer
from phonotrace.features.moments import token_moments
from phonotrace.features.view import View


def recognizer(streams, width):
    frames, lengths = np.random.default_rng(0).standard_normal((20, width)), np.array([10, 10])
    view = View(streams=streams).fit(token_moments(frames, lengths))
    return Recognizer(FrontEnd(), view, Minerva2().fit(frames, ["a", "b"], lengths))


@pytest.mark.parametrize(
    ("streams", "audio"), [(("audio", "articulators"), 0), (("articulators", "audio"), 4)]
)
def test_audio_goes_into_the_audio_columns(here, streams, audio):
    frames, _ = recognizer(streams, 43).frames([wav("a.wav", tone(), subtype="FLOAT")])
    np.testing.assert_allclose(
        frames[:, audio : audio + 39], FrontEnd().transform([tone()])[0], atol=1e-3
    )
    assert np.isnan(frames).sum() == 4 * len(frames)


def test_a_model_of_articulators_alone_says_so(here):
    with pytest.raises(InputError, match="articulators alone"):
        recognizer(("articulators",), 4).recognize(wav("a.wav"))
