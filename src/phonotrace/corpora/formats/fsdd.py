"""The Free Spoken Digit Dataset (CC BY-SA 4.0): `DIGIT_SPEAKER_TAKE.wav`."""

import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.files import Tree, parse_name
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError

URL = "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/26eb9aa.zip"
# Of the recordings and not the archive, whose bytes its host does not keep fixed.
DIGEST = "0fbe6612aaa20a80ef4371894a46e060038337a518fe3d4728cb7eee7caa013c"
_TEST_TAKES = 5


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    for utterance in Tree(source).recordings():
        with utterance.recording_failure():
            name = parse_name(utterance, source, r"(\d)_(.+)_(\d+)", "7_jackson_32.wav")
            utterance.id, utterance.label, utterance.speaker = name[0], name[1], name[2]
            split = "test" if int(name[3]) < _TEST_TAKES else "train"
            utterance.columns = {"take": name[3], "split": split}
        yield utterance


def digest(folder: Path) -> str:
    total = hashlib.sha256()
    for path in sorted(folder.glob("*.wav")):
        total.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return total.hexdigest()


def download(url: str = URL, expected: str = DIGEST, target: Path = Path("downloads/fsdd")) -> Path:
    """The folder of recordings, fetched and verified unless it is already there."""
    if target.is_dir():
        return target
    import pooch

    mend = "download it yourself, and give its folder as the corpus's `path`"
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
        try:
            pooch.retrieve(url, None, "fsdd.zip", scratch, pooch.Unzip(extract_dir="unpacked"))
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{url}: the download failed ({type(error).__name__}); {mend}"
            ) from None
        recordings = next(Path(scratch).glob("unpacked/*/recordings"), Path(scratch))
        if digest(recordings) != expected:
            raise InputError(f"{url}: these are not the expected recordings; {mend}")
        shutil.move(recordings, target)
    return target
