"""Giving utterances the timed words and phones of label files and TextGrids."""

import unicodedata
from bisect import bisect_left
from collections import Counter
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from itertools import count, takewhile
from pathlib import Path

from phonotrace.corpora.files import Tree, without_suffix
from phonotrace.corpora.labels import Tiers, is_pause, read_labels, read_mlf
from phonotrace.corpora.layout import layer_name
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.textgrid import read_textgrid
from phonotrace.corpora.tiers import name_key
from phonotrace.corpora.utterance import Span, Utterance
from phonotrace.errors import InputError, first_few, suggest
from phonotrace.phones import class_of


def read_tiers(path: Path, encoding: str | None = None) -> Tiers:
    if path.suffix.lower() == ".textgrid":
        return read_textgrid(path, encoding)
    return read_labels(path, encoding=encoding)


def attach(
    utterance: Utterance, tiers: Tiers, timing: str = "reference", speaker_prefix: str = ""
) -> None:
    """Give the utterance the words and phones that lie within it, and text if it has none."""
    by_name = {name_key(name).removesuffix("s"): spans for name, spans in tiers.items()}
    speaker = name_key(speaker_prefix + utterance.speaker)
    if f"{speaker} - word" not in by_name and f"{speaker} - phone" not in by_name:
        speaker = name_key(utterance.speaker)

    def within(layer: str, unit: str) -> list[Span]:
        return _within(utterance, by_name.get(f"{layer} - {unit}", by_name.get(unit, [])))

    def likeness(layer: str) -> float:
        words = [word.label.casefold() for word in within(layer, "word")]
        return SequenceMatcher(None, words, utterance.transcript.casefold().split()).ratio()

    # Where a speaker's turns overlap, only their words show which tiers are whose.
    overlaps = (layer_name(speaker, depth) for depth in count(1))
    layers = list(takewhile(lambda layer: f"{layer} - word" in by_name, overlaps))
    layer = max([speaker, *layers], key=likeness) if layers else speaker
    utterance.words = [word for word in within(layer, "word") if not is_pause(word.label)]
    utterance.phones = within(layer, "phone")
    utterance.timing = timing if utterance.words or utterance.phones else ""
    corrects_text = timing == "corrected" and utterance.words and not utterance.phones
    if corrects_text or (not utterance.text and (timing == "corrected" or not utterance.label)):
        utterance.text = " ".join(word.label for word in utterance.words)


def _within(utterance: Utterance, spans: list[Span]) -> list[Span]:
    first, last = (
        bisect_left(spans, time, key=lambda span: (span.start + span.end) / 2)
        for time in (utterance.start or 0.0, utterance.end or float("inf"))
    )
    return spans[first:last]


def attach_from(
    source: Path, utterances: list[Utterance], timing: str, settings: CorpusSettings
) -> None:
    """Attach times from an MLF or a folder, matched by path, or by name where that is unique."""
    recordings = {each.path for each in utterances if each.path}
    if source.is_dir():
        tree = Tree(source)
        files = {stem: tree.find(stem, (".textgrid", ".lab")) for stem in tree.stems}
        paths = {stem: source / path for stem, path in files.items() if path}
        loaded = {}
        entry_of = _match_files(recordings, paths)
        if timing == "corrected":
            _require_all_used(tree, paths, entry_of, recordings)
    else:
        loaded = read_mlf(source, settings.encoding)
        paths = dict.fromkeys(loaded, source)
        entry_of = _match_entries(recordings, list(loaded), source)
    if not entry_of and (paths or timing == "reference"):
        raise InputError(f"{source}: nothing here is named like one of the corpus's recordings")
    matched = [each for each in utterances if each.ok and each.path in entry_of]
    for each in matched:
        entry = entry_of[each.path]
        with each.recording_failure():
            if entry not in loaded:
                loaded[entry] = read_tiers(paths[entry], settings.encoding)
            attach(each, loaded[entry], timing, settings.speaker_prefix)
    if timing == "corrected":
        _require_all_read(matched, entry_of, paths, loaded)
    _recognise_words(
        [each for each in matched if paths[entry_of[each.path]].suffix.lower() != ".textgrid"]
    )


def _match_files(recordings: set[str], paths: dict[str, Path]) -> dict[str, str]:
    """Each recording's file, in a folder that mirrors the corpus or holds unique names."""
    stems = {_composed(stem): stem for stem in paths}
    namesakes = Counter(_composed(Path(path).stem) for path in recordings)
    found = {}
    for path in recordings:
        name = _composed(Path(path).stem)
        # Results tell `a.flac` from `a.wav` by keeping its suffix.
        offers = [_composed(output_stem(path) + suffix) for suffix in (Path(path).suffix, "")]
        offers += [name] if namesakes[name] == 1 else []
        if stem := next((stems[offer] for offer in offers if offer in stems), ""):
            found[path] = stem
    for stem in sorted(paths.keys() - found.values()):
        if namesakes[_composed(stem)] > 1:
            rivals = [path for path in recordings if _composed(Path(path).stem) == _composed(stem)]
            raise InputError(
                f"{paths[stem]}: this could be for any of {first_few(sorted(rivals))}; put it in "
                f"the same folders as its recording, as {output_stem(min(rivals))}"
                f"{paths[stem].suffix}"
            )
    return found


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _require_all_used(
    tree: Tree, paths: dict[str, Path], entry_of: dict[str, str], recordings: set[str]
) -> None:
    """Corrections are hours of work, so none may be passed over for its name."""
    for stem in sorted(paths.keys() - entry_of.values()):
        mend = suggest(stem, map(output_stem, recordings))
        raise InputError(
            f"{paths[stem]}: no recording is left for a correction of this name; {mend}"
        )
    for stem, files in tree.stems.items():
        for suffix, path in files.items():
            if (suffix == ".eaf" and stem not in paths) or path.lower().endswith(".textgrid.txt"):
                raise InputError(f"{tree.root / path}: save a correction as NAME.TextGrid")


def _require_all_read(
    matched: list[Utterance],
    entry_of: dict[str, str],
    paths: dict[str, Path],
    loaded: dict[str, Tiers],
) -> None:
    """Nor may one be passed over for the names of its tiers."""
    read = {entry_of[each.path] for each in matched if each.timing or not each.ok}
    for each in matched:
        if (entry := entry_of[each.path]) not in read and paths[entry].suffix.lower() != ".mlf":
            raise InputError(
                f"{paths[entry]}: it corrects nothing. It needs intervals on the tiers `words` and "
                f"`phones`, or `{each.speaker} - words` and so on; it has "
                f"{', '.join(loaded[entry]) or 'no interval tier'}"
            )


def _match_entries(recordings: set[str], entries: list[str], source: Path) -> dict[str, str]:
    """Each recording's MLF entry.

    Entries are often named for feature files in another folder, so the two paths need only end
    alike. Failing that, an entry may be a pattern, with HTK's `*` and `?`.
    """
    recording_endings = {path: _endings(output_stem(path)) for path in sorted(recordings)}
    claimants: dict[str, set[str]] = {}
    for endings in recording_endings.values():
        for ending in endings:
            claimants.setdefault(ending, set()).add(endings[0])
    folders = {Path(path).parent.name.casefold() for path in recordings} - {""}
    offers: dict[str, list[str]] = {}
    for entry in entries:
        ending = next((ending for ending in _endings(entry) if ending in claimants), "")
        in_other_folder = "/" not in ending and Path(entry).parent.name.casefold() in folders
        if ending and not in_other_folder:
            offers.setdefault(ending, []).append(entry)
    patterns = [entry for entry in entries if "*" in entry or "?" in entry]
    found = {}
    for path, endings in recording_endings.items():
        if ending := next((ending for ending in endings if ending in offers), ""):
            # A recording whose whole name this is has the first claim.
            rivals = [ending] if ending in claimants[ending] else sorted(claimants[ending])
            if endings[0] not in rivals:
                continue
            if len(offers[ending]) > 1 or len(rivals) > 1:
                raise InputError(
                    f"{source}: it is not clear which of the entries {offers[ending][:3]} is for "
                    f"which of the recordings {rivals[:3]}; name the entries with the "
                    "recordings' folders"
                )
            found[path] = offers[ending][0]
        elif fitting := [p for p in patterns if any(fnmatchcase(e, p.casefold()) for e in endings)]:
            found[path] = fitting[0]
    return found


def _endings(stem: str) -> list[str]:
    """Such as `a/b/c`, `b/c` and `c`."""
    parts = stem.casefold().split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


def _recognise_words(utterances: list[Utterance]) -> None:
    """Labels as short as phones are words after all, if they spell out the transcripts."""
    unworded = [each for each in utterances if each.phones and not each.words]
    spoken = [[span for span in each.phones if not is_pause(span.label)] for each in unworded]
    spelt = sum(
        [span.label.casefold() for span in spans] == each.transcript.casefold().split()
        for each, spans in zip(unworded, spoken, strict=True)
    )
    if 2 * spelt <= len(unworded):
        return
    # In a corpus of isolated vowels they are phones as well.
    also_phones = all(class_of(span.label) for spans in spoken for span in spans)
    for each, spans in zip(unworded, spoken, strict=True):
        each.words = spans
        each.phones = each.phones if also_phones else []


def output_stem(path: str) -> str:
    """A recording's place in the corpus's layout, kept inside the folder that mirrors it."""
    parts = without_suffix(path)[0].split("/")
    return "/".join("__" if part == ".." else part for part in parts if part not in ("", "."))
