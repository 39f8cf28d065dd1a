"""Giving utterances the timed words and phones of label files and TextGrids."""

from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

from phonotrace.corpora.files import Tree, without_suffix
from phonotrace.corpora.labels import Tiers, is_pause, read_labels, read_mlf
from phonotrace.corpora.textgrid import read_textgrid
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError
from phonotrace.phones import class_of


def read_tiers(path: Path, encoding: str | None = None) -> Tiers:
    if path.suffix.lower() == ".textgrid":
        return read_textgrid(path, encoding)
    return read_labels(path, encoding=encoding)


def attach(utterance: Utterance, tiers: Tiers, timing: str = "reference") -> None:
    """Give the utterance the words and phones that lie within it, and text if it has none."""
    start, end = utterance.start or 0.0, utterance.end or float("inf")
    by_name = {name.casefold().removesuffix("s"): spans for name, spans in tiers.items()}
    for unit in ("word", "phone"):
        spans = by_name.get(f"{utterance.speaker.casefold()} - {unit}", by_name.get(unit, []))
        setattr(utterance, f"{unit}s", [s for s in spans if start <= (s.start + s.end) / 2 < end])
    utterance.words = [word for word in utterance.words if not is_pause(word.label)]
    utterance.timing = timing if utterance.words or utterance.phones else ""
    if not utterance.text and (timing == "corrected" or not utterance.label):
        utterance.text = " ".join(word.label for word in utterance.words)


def attach_from(
    source: Path, utterances: list[Utterance], timing: str, encoding: str | None = None
) -> None:
    """Attach times from an MLF or a folder, matched by path, or by name where that is unique."""
    recordings = {each.path for each in utterances if each.path}
    if source.is_dir():
        tree = Tree(source)
        files = {stem: tree.find(stem, (".textgrid", ".lab")) for stem in tree.stems}
        paths = {stem: source / path for stem, path in files.items() if path}
        loaded = {}
        entry_of = _match_files(recordings, set(paths))
    else:
        loaded = read_mlf(source, encoding)
        paths = dict.fromkeys(loaded, source)
        entry_of = _match_entries(recordings, list(loaded), source)
    matched = [each for each in utterances if each.ok and each.path in entry_of]
    if not matched and (paths or timing == "reference"):
        raise InputError(f"{source}: nothing here is named like one of the corpus's recordings")
    for each in matched:
        entry = entry_of[each.path]
        with each.recording_failure():
            if entry not in loaded:
                loaded[entry] = read_tiers(paths[entry], encoding)
            attach(each, loaded[entry], timing)
    _recognise_words(
        [each for each in matched if paths[entry_of[each.path]].suffix.lower() != ".textgrid"]
    )


def _match_files(recordings: set[str], stems: set[str]) -> dict[str, str]:
    """Each recording's file, in a folder that mirrors the corpus or holds unique names."""
    namesakes = Counter(Path(path).stem for path in recordings)
    found = {}
    for path in recordings:
        name = Path(path).stem
        if output_stem(path) in stems:
            found[path] = output_stem(path)
        elif name in stems and namesakes[name] == 1:
            found[path] = name
    return found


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
