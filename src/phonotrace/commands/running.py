"""`phonotrace run`: Snakemake, on the Snakefile that ships with the package."""

import os
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from phonotrace.plan.jobs import CACHE, CONFIG_FILES
from phonotrace.resources import ROOT, SNAKEFILE

_PROFILES = {"slurm": ROOT / "workflow" / "profiles" / "slurm"}


def run(options: Namespace) -> None:
    """Become Snakemake, which ends the process."""
    # Snakemake reads a config before the Snakefile can, and less tolerantly.
    os.environ[CONFIG_FILES] = os.pathsep.join(options.configfile)
    # Snakemake, matplotlib and the kernels all need somewhere to cache.
    with suppress(OSError):
        user_cache_path().mkdir(parents=True, exist_ok=True)
    if not os.access(user_cache_path(), os.W_OK):
        os.environ["XDG_CACHE_HOME"] = os.environ["MPLCONFIGDIR"] = str((CACHE / "home").absolute())
    sys.argv = ["snakemake", *snakemake_arguments(options)]
    from snakemake.cli import main

    main()


def snakemake_arguments(options: Namespace) -> list[str]:
    """Our defaults come first, so that the user's own options override them."""
    arguments = []
    if options.jobs:
        arguments += ["--jobs", options.jobs]
    elif not options.profile and "SNAKEMAKE_PROFILE" not in os.environ:
        arguments += ["--cores", "all"]
    for profile in options.profile:
        arguments += ["--profile", str(_PROFILES.get(profile, profile))]
    # Left to search, Snakemake would take any folder named `default` for the profile.
    own_profile = Path("profiles", "default", "config.yaml")
    workflow_profile = own_profile if own_profile.is_file() else ROOT / own_profile
    # Our profile turns off safeguards that a user's own rules need.
    has_snakefile = any(word.startswith(("-s", "--snakefile")) for word in options.rest)
    is_unsafe = has_snakefile and workflow_profile.samefile(ROOT / own_profile)
    arguments += ["--workflow-profile", "none" if is_unsafe else str(workflow_profile)]
    return [*arguments, "--snakefile", str(SNAKEFILE), *options.rest]
