"""The keys of a config, other than those that corpora, features and models declare themselves."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le

from phonotrace.alignment.settings import AlignerSettings, DecoderSettings
from phonotrace.corpora.settings import CorpusSettings, SplitSettings
from phonotrace.features.settings import FrontEndSettings, ViewSettings
from phonotrace.models.kinds import Kind, kind_named
from phonotrace.settings import Positive, Seed, Settings, required, setting


@dataclass(kw_only=True, eq=False)
class FeatureSettings(ViewSettings, FrontEndSettings):
    test_streams: tuple[Literal["audio", "articulators"], ...] | None = setting(
        None, "The streams that are present at test; any other is absent. Unset: all."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.test_streams is not None and not set(self.test_streams) & set(self.streams):
            raise ValueError("`test_streams` leaves none of `streams` to test on")


@dataclass(kw_only=True, eq=False)
class ReportSettings(Settings):
    audio: bool | None = setting(None, "Embed audio. Unset: yes, unless the corpus is `licensed`.")
    tokens: tuple[str, ...] = setting((), "Utterances to show, beside the worst errors.")
    examples: Annotated[int, Ge(0), Le(40)] = setting(4, "How many of the worst to show.")


@dataclass(kw_only=True, eq=False)
class ExperimentSettings(Settings):
    task: Literal["words", "align", "phone_classes", "continuous"] = setting("words", "What to do.")
    corpus: CorpusSettings = required("The corpus.")
    split: SplitSettings = required(
        "Unset: the given sets if there are any, else by speaker in up to ten folds."
    )
    train_on: tuple[CorpusSettings, ...] = setting(
        (),
        "Further training corpora, less whatever the split holds out. In `phone_classes` each is "
        "a new generation.",
    )
    test_on: tuple[CorpusSettings, ...] = setting((), "Further corpora to test on, whole.")
    noise: Annotated[float, Ge(-40), Le(120)] | Literal["clean"] = setting(
        "clean", "White noise added to the test audio, as a signal-to-noise ratio in dB."
    )
    lexicon: str | None = setting(
        None, "A file of [pronunciations](pronunciations.md#lexicons): `WORD PHONE PHONE …`."
    )
    seed: Seed = setting(0, "The one seed. It may also stand at the top of the config.")
    classes: dict[str, tuple[str, ...]] | None = setting(
        None, "`phone_classes`: `{CLASS: [phones]}`. Unset: the six broad classes."
    )
    aligner: AlignerSettings = required("Used wherever a corpus has text but no times.")
    decoder: DecoderSettings = required("For `continuous`.")
    report: ReportSettings = required("What `report.html` shows.")
    paper: Literal["multi_speaker", "speaker_independent", "A", "B", "C", "D"] | None = setting(
        None, "The condition of Moore & Maier whose figures go beside the results."
    )

    @property
    def corpora(self) -> tuple[CorpusSettings, ...]:
        return self.corpus, *self.train_on, *self.test_on

    @property
    def roles(self) -> list[str]:
        """What each of `corpora` is for."""
        return ["split"] + ["train"] * len(self.train_on) + ["test"] * len(self.test_on)

    @property
    def distinct(self) -> list[str]:
        return sorted({name for corpus in self.corpora for name in corpus.distinct})


@dataclass(kw_only=True, eq=False)
class RunSettings(Settings):
    """How the work is done. None of this changes a result."""

    scheduler: str | None = setting(None, "A `dask.distributed` scheduler's address, or its file.")
    shard_megabytes: Positive = setting(
        500.0, "A MINERVA2 memory larger than this is scored in shards."
    )
    job_seconds: Positive = setting(
        600.0, "Training or scoring that would take longer is split over jobs."
    )


@dataclass
class Run:
    """One model with one value of everything that is swept."""

    name: str
    kind: str
    swept: dict[str, Any]
    experiment: ExperimentSettings
    features: FeatureSettings
    model: Any

    @property
    def traits(self) -> Kind:
        """What the model's kind declares."""
        return kind_named(self.kind)

    @property
    def shared_sweep(self) -> str:
        """The setting whose values share one job, if there is one."""
        return self.traits.shared_sweep if self.experiment.task == "words" else ""

    @property
    def takes_lexicon(self) -> bool:
        """Whether training needs pronunciations."""
        task = self.experiment.task
        return task == "continuous" or (task == "words" and self.traits.takes_pronunciations)
