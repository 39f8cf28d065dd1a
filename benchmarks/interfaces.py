"""Whole jobs through Snakemake and the command line, with start-up included."""

from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile
from timing import CORPORA, pipeline, report, seconds, shell

from phonotrace.resources import ROOT
from phonotrace.sheets import read_csv

FSDD = {"format": "fsdd", "path": str(CORPORA / "fsdd")}
PAPER = {"minerva2": {"power": 29}, "hmm": {"states": 3, "mixtures": 8}}
LIBRARIES = "import numpy, numba, soundfile, soxr, zarr"


def best(times, count=3):
    return min(times() for _ in range(count))


def whole_job():
    with TemporaryDirectory() as folder:
        experiment = {"corpus": FSDD, "split": "given", "models": PAPER}
        cold = pipeline(folder, experiment, NUMBA_CACHE_DIR=f"{folder}/numba")
        ours = best(lambda: pipeline(folder, experiment))
        print(f"FSDD with MINERVA2 and an HMM: {cold:.1f} s when the kernels are first compiled")
        report(
            "the same, from an empty results cache",
            ours,
            "plain script",
            shell(folder, Path(__file__).with_name("plain.py")),
        )
        print(
            "errors:",
            *(row["errors"] for row in read_csv(Path(folder, "results/e/metrics.csv"))),
            "against",
            Path(folder, "plain.txt").read_text().strip(),
        )
        Path(folder, "Snakefile").write_text("")
        empty = best(lambda: shell(folder, "-m", "snakemake", "-j", 16, "--quiet", "all"))
        report(
            "an empty Snakefile",
            empty,
            "a rerun with nothing changed",
            best(lambda: pipeline(folder, experiment, fresh=False)),
        )


def splits():
    with TemporaryDirectory() as folder:
        given, held = (
            best(
                lambda split=split: pipeline(
                    folder, {"corpus": FSDD, "split": split, "models": {"minerva2": {}}}
                ),
                2,
            )
            for split in ("given", {"given": True, "hold_out": "speaker"})
        )
        report("MINERVA2, given split", given, "with each speaker held out", held)


def default_run():
    times = {}
    for jobs in (2, 16):
        with TemporaryDirectory() as folder:
            times[jobs] = shell(
                folder, "-m", "snakemake", "-s", ROOT / "Snakefile", "-j", jobs, "--quiet", "all"
            )
    report("the default run, -j 2", times[2], "-j 16", times[16])


def command_line():
    with TemporaryDirectory() as folder:
        pipeline(folder, {"corpus": FSDD, "split": "given", "models": PAPER | {"temporal": {}}})
        files = sorted((CORPORA / "fsdd").rglob("*.wav"))[::3]
        imports = best(lambda: shell(folder, "-c", LIBRARIES), 5)
        for name in (*PAPER, "temporal"):
            shell(folder, "-m", "phonotrace", "export", "results/e", name, "model.zarr")
            recognize = ("-m", "phonotrace", "recognize", "model.zarr")
            report(
                "importing the libraries",
                imports,
                f"recognize, {name}",
                best(lambda own=recognize: shell(folder, *own, files[0]), 5),
            )
            print(f"  on {len(files)} files: {shell(folder, *recognize, *files):.2f} s")
        sentence = CORPORA / "timit_sample/dr1-fvmh0/sa2.wav"
        text = "Don't ask me to carry an oily rag like that."
        print(
            "align: "
            f"{best(lambda: shell(folder, '-m', 'phonotrace', 'align', sentence, text)):.2f} s"
        )
        print(f"--help: {best(lambda: shell(folder, '-m', 'phonotrace', '--help')):.2f} s")


def checking():
    sources = sorted((CORPORA / "fsdd").rglob("*.wav"))
    for count in (10_000, 100_000):
        with TemporaryDirectory() as folder:
            paths = [Path(folder, "c", str(n % 10), str(n % 97), f"{n}.wav") for n in range(count)]
            for number, path in enumerate(paths):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(sources[number % 3000].read_bytes()[:-4] + number.to_bytes(4))
            Path(folder, "config.yaml").write_text(
                "experiments: {e: {corpus: {format: folders, path: c}}}"
            )
            bare = seconds(lambda paths=paths: [soundfile.info(path).frames for path in paths])
            report(
                f"soundfile.info on {count:,} files",
                bare,
                "phonotrace check",
                shell(folder, "-m", "phonotrace", "check"),
            )


def main():
    for part in (whole_job, splits, default_run, command_line, checking):
        part()
