"""The manual and the help: their examples run, or at least parse, and their links lead somewhere."""

import importlib
import os
import re
import shlex
import shutil
import subprocess
import sysconfig

import pytest

import asr
import wakeword
from asr.help import command_of
from asr.terminal import new_app
from tests.support import EXAMPLE, ROOT, hiss, program, run, save

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = {"asr": "asr.cli", "wakeword": "wakeword.cli"}
SCRIPTS = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for package in ("training", "export", "benchmarks")
    for path in sorted((ROOT / package).rglob("*.py"))
    if "run_script(" in path.read_text("utf-8")
]
CHEAP = r"(cat \S+ \| )?(asr (transcribe|evaluate|listen)|wakeword (list|listen|evaluate)) "
# A large model, a trained one, torch, a cluster, or one microphone in particular.
COSTLY = r"--model (?!pronunciation)|transcribe .*--plot|--ray|--mic"
EXPECTED = r"(?i)timer|alexa|S N OW|siobhan|exactly right|false alarms"


def blocks(language):
    pattern = rf"(?s)```{language}\n(.*?)```"
    return [(page, code) for page in PAGES for code in re.findall(pattern, page.read_text("utf-8"))]


def shell_lines():
    lines = (line for _, code in blocks("sh") for line in code.replace("\\\n", "").splitlines())
    return list(dict.fromkeys(re.sub(r"\s+# .*", "", line).strip() for line in lines))


def command_in(module):
    loaded = importlib.import_module(module)
    if not (app := getattr(loaded, "app", None)):
        app = new_app()
        app.command()(loaded.main)
    return command_of(app)


def parse(line):
    """Parse each of our commands in a shell line, as it would parse itself, and say how many there were."""
    count = 0
    for stage in re.split(r" (?:&&|\|)(?: |$)", re.sub(r" > \S+$", "", line)):
        stage = re.sub(r"^python (\w+)/(\w+)\.py", r"python -m \1.\2", stage)
        if not (ours := re.match(r"(asr|wakeword) |.* -m ((?:asr|training|export|benchmarks)\.[\w.]+)", stage)):
            continue
        command, arguments = command_in(ours[2] or COMMANDS[ours[1]]), shlex.split(stage[ours.end() :])
        while arguments and hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context(command.name, arguments)
        count += 1
    return count


@pytest.mark.parametrize("code", [pytest.param(code, id=page.name) for page, code in blocks("python")])
def test_each_python_example_runs_and_shows_something(code, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(code, {})
    assert re.search(EXPECTED, capsys.readouterr().out)


def test_the_python_page_names_all_that_the_packages_export():
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    assert [name for name in (*asr.__all__, *wakeword.__all__) if not re.search(rf"[`.]{name}\b", page)] == []


def test_every_command_in_the_manual_parses():
    assert sum(map(parse, shell_lines())) > 60


@pytest.fixture(scope="module")
def desk(example, tmp_path_factory):
    """A folder with the files that the manual's commands name."""
    folder = tmp_path_factory.mktemp("desk")
    for name in ("examples", "recordings", "clips", "said", "television"):
        (folder / name).mkdir()
    for name in ("examples", "recordings", "clips", "said"):
        shutil.copy(EXAMPLE, folder / name)
    save(folder / "television" / "static.wav", hiss(1))
    for name, codec in {"talk.mp4": "aac", "talk.mp3": "libmp3lame", "note.ogg": "libopus"}.items():
        save(folder / name, example, codec=codec)
    (folder / "clips" / "manifest.tsv").write_text("path\ttext\nkitchen.wav\tset a timer\n")
    (folder / "words.tsv").write_text("cat\tK AE1 T\n")
    return folder


@pytest.mark.parametrize(
    "line", [line for line in shell_lines() if re.match(CHEAP, line) and not re.search(f"{COSTLY}|&&", line)]
)
def test_each_cheap_command_runs_as_typed(line, desk, tmp_path):
    """The example recording stands in for the microphone."""
    folder = shutil.copytree(desk, tmp_path / "desk")
    if "--input" not in line:
        line = line.replace(" listen ", " listen --input examples/kitchen.wav ")
    env = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    done = subprocess.run([program("sh"), "-c", line], cwd=folder, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    made = [path for path in folder.rglob("*.*") if path.is_file() and not (desk / path.relative_to(folder)).exists()]
    shown = done.stdout + "".join(path.read_text("utf-8", "ignore") for path in made)
    if line.startswith("wakeword listen") and "alexa" not in line:
        assert not shown
    else:
        assert re.search(EXPECTED, shown)


@pytest.mark.parametrize("module", [*COMMANDS.values(), *SCRIPTS])
def test_every_help_says_what_it_does_and_ends_with_an_example_that_parses(module, capsys):
    commands = [command_in(module)]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        command.main(["--help"], command.name, standalone_mode=False)
        assert command.help, command.name
        assert " ".join(capsys.readouterr().out.split()).endswith(str(command.epilog)), command.name
        assert parse(command.epilog.removeprefix("Example: ")), command.name


def test_the_installed_command_lays_out_its_help_so():
    assert (
        run("wakeword", "list", "--help").stdout.strip().splitlines()[-1].strip().startswith("Example: wakeword list")
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or re.search(f"(?im)^#+ {anchor.replace('-', '.')}$", target.read_text("utf-8")), anchor


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
