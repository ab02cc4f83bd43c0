"""The examples in the README and the core pages run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from sqlkpi.cli.main import cli

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *(f"docs/{page}.md" for page in ("kpis", "tree", "gain", "output", "python"))]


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
    link = re.compile(r"\]\(([\w./-]*)(?:#([\w-]+))?\)")
    links = [(page, *found) for page in pages for found in link.findall(page.read_text())]
    assert links
    for page, to, anchor in links:
        target = page.parent / to if to else page
        assert target.exists(), (page.name, to)
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
            assert anchor in anchors, (page.name, to, anchor)
