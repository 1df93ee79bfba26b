"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from lyapcert.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    """Python blocks share one namespace. Each line shown under a command must be in its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    namespace = {}
    for language, block in examples(page):
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
            continue
        for command, shown in re.findall(
            r"^\$ lyapcert (.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", ""), re.MULTILINE
        ):
            capsys.readouterr()
            status = main(shlex.split(command, comments=True))
            printed = " ".join("".join(capsys.readouterr()).split())
            assert (status == 2) == shown.startswith("error"), printed
            for line in shown.splitlines():
                assert all(" ".join(part.split()) in printed for part in line.split("...")), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([\w./-]+\.\w+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
