"""Turning a model's scores into probabilities that are right as often as they claim."""

from dataclasses import dataclass

import numpy as np

from phonotrace.numerics.logs import softmax

# The grid that is searched. Steps in the log of the temperature start from one at which a typical
# lead gives odds of e⁴ to 1, so that the same grid suits scores of any scale.
_STEPS = np.linspace(-4, 4, 41)
_TYPICAL_LEAD = 4.0
_LAPSES = np.geomspace(1e-4, 0.9, 30)


@dataclass(frozen=True)
class Calibration:
    """A softmax of scaled log scores, mixed with a uniform guess."""

    temperature: float  # the factor on log scores
    lapse: float  # the share of the guess

    @classmethod
    def fit(
        cls, log_scores: list[np.ndarray], right: np.ndarray, share: float = 1.0
    ) -> "Calibration":
        """Make the winner's probability predict whether it is `right`, for held-out tokens.

        `log_scores` has an array (token, class) for each part of those tokens. The scores are those
        of a model that had this `share` of the training data. Errors fall roughly as the square
        root of that, so its errors count for less.
        """
        leads = np.concatenate([np.diff(np.sort(part)[:, -2:]).ravel() for part in log_scores])
        usual = _TYPICAL_LEAD / max(float(np.median(leads)), 1e-6)
        chance = 1 / max(part.shape[1] for part in log_scores)
        lapses = _LAPSES[:, None]
        weights = np.where(right, 1, np.sqrt(share))
        fits = []
        for step in _STEPS:
            temperature = usual * np.exp(step)
            winning = np.concatenate(
                [softmax(temperature * part).max(axis=1) for part in log_scores]
            )
            confidence = (1 - lapses) * winning + lapses * chance
            fits.append(np.log(np.where(right, confidence, 1 - confidence)) @ weights - step**2 / 2)
        # As if one confident answer more had been wrong, and one right, so few tokens claim little.
        table = np.array(fits) + np.log(_LAPSES * (1 - _LAPSES))
        step, lapse = np.unravel_index(table.argmax(), table.shape)
        return cls(float(usual * np.exp(_STEPS[step])), float(_LAPSES[lapse]))

    def probabilities(self, log_scores: np.ndarray) -> np.ndarray:
        """Probabilities (token, class), from log scores of the same shape."""
        shares = softmax(self.temperature * log_scores.astype(float))
        return (1 - self.lapse) * shares + self.lapse / shares.shape[1]
