"""`phonotrace run`: Snakemake, on the Snakefile that ships with the package."""

import os
import sys
from argparse import Namespace
from contextlib import suppress

from platformdirs import user_cache_path

from phonotrace.plan.jobs import CACHE, CONFIG_FILES
from phonotrace.resources import ROOT


def run(options: Namespace) -> None:
    # Snakemake reads a config before the Snakefile can, and less tolerantly.
    os.environ[CONFIG_FILES] = os.pathsep.join(options.configfile)
    # Snakemake, matplotlib and the kernels all need somewhere to cache.
    with suppress(OSError):
        user_cache_path().mkdir(parents=True, exist_ok=True)
    if not os.access(user_cache_path(), os.W_OK):
        os.environ["XDG_CACHE_HOME"] = os.environ["MPLCONFIGDIR"] = str((CACHE / "home").absolute())
    profiles = {"slurm": str(ROOT / "workflow" / "profiles" / "slurm")}
    rest = [
        profiles.get(each, each) if before == "--profile" else each
        for before, each in zip(["", *options.rest], options.rest, strict=False)
    ]
    jobs = (
        ["--jobs", options.jobs]
        if options.jobs
        else []
        if "--profile" in rest
        else ["--cores", "all"]
    )
    os.execv(
        sys.executable,
        [sys.executable, "-m", "snakemake", *rest, "--snakefile", str(ROOT / "Snakefile"), *jobs],
    )
