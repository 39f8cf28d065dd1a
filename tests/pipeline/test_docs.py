"""The docs' examples run, and their reference and links are current."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import sentence_corpus, table, word_corpus, write

import phonotrace
from phonotrace.plan.config import load_config
from phonotrace.resources import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.S)


def test_the_tutorial_and_the_python_examples_run(here):
    word_corpus("recordings")
    sentence_corpus("made")
    Path("made/train").rename("sentences")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in blocks(DOCS / "tutorial.md") + blocks(DOCS / "python.md"):
        if language == "yaml":
            write("config.yaml", code)
        elif language == "bash":
            done = subprocess.run(
                ["bash", "-ec", code], env=os.environ | path, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
        elif language == "python":
            exec(code, {})
    assert {"log_intensity", "sex", "speaker", "params"} <= table(here, "study", "echoes")[0].keys()
    assert Path("results/sentences/textgrids/f2/0.TextGrid").is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_configs_are_valid_and_links_lead_somewhere(page, here):
    for language, code in blocks(page):
        if language == "yaml" and "experiments:" in code:
            assert load_config([write("example.yaml", code)]).experiments
    for target, anchor in re.findall(r"\]\(([\w./]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
        if anchor:
            assert re.search(
                rf"(?im)^#+ {anchor.replace('-', ' ')}$", (page.parent / target).read_text("utf-8")
            )


@pytest.mark.parametrize("name", ["config", "api"])
def test_a_generated_reference_is_current(name):
    page = runpy.run_path(str(DOCS / f"make_{name}.py"))["page"]()
    assert page == (DOCS / f"{name}.md").read_text("utf-8"), f"run python docs/make_{name}.py"


def test_the_api_reference_has_every_export():
    headings = re.findall(r"(?m)^## (\w+)$", (DOCS / "api.md").read_text("utf-8"))
    assert set(phonotrace.__all__) <= set(headings)
