"""The examples in the README and the core pages run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from sqlkpi.cli.main import cli

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "docs/tree.md", "docs/gain.md", "docs/python.md"]


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    ran = 0
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        if language == "python":
            exec(code, {})
            ran += 1
        for line in code.splitlines() if language == "sh" else []:
            if line.startswith("sqlkpi "):
                call = CliRunner().invoke(cli, shlex.split(line, comments=True)[1:])
                assert call.exit_code == 0, f"{line}\n{call.stderr}"
                ran += 1
    assert ran


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[ds]*/README.md")]
    links = [
        (p, to) for p in pages for to in re.findall(r"\]\(([\w./-]+)(?:#\S*)?\)", p.read_text())
    ]
    assert links
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []
