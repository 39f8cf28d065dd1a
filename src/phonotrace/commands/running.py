"""`phonotrace run`: Snakemake, on the Snakefile that ships with the package."""

import os
import sys
from argparse import Namespace

from phonotrace.plan.config import CONFIG_FILES
from phonotrace.resources import ROOT


def run(options: Namespace) -> None:
    # Snakemake reads a config before the Snakefile can, and less tolerantly.
    os.environ[CONFIG_FILES] = os.pathsep.join(options.configfile)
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
