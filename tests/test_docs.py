import re

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"(?s)```python\n(.*?)```", page.read_text())
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_each_python_example_runs_and_shows_something(code, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(code, {})
    assert "assert " in code or re.search("timer|alexa|S N OW", capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or re.search(f"(?im)^#+ {anchor.replace('-', '.')}$", target.read_text()), anchor
