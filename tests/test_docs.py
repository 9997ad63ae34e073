"""Run the docs' examples as they are written, and check the docs' links.

The tutorial runs in full, from an empty folder. The other pages run on synthetic files, and their
training stops after two steps.
"""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import httpx
import pytest

import zhaiyao
from zhaiyao.cli.main import _app
from zhaiyao.i18n import LANGUAGES
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import write_table
from zhaiyao.training.schedule import Schedule

ROOT = Path(__file__).parents[1]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for p in ("*.md", "docs/**/*.md")
    for path in sorted(ROOT.glob(p))
]
TUTORIAL, CHINESE_TUTORIAL = "docs/tutorial.md", "docs/tutorial.zh.md"
# These would listen, connect, or need a GPU, so only their flags are checked.
ONLY_PARSED = re.compile(r"^app\b|^serve |--pretrained|hf:|llm:|pkuseg|--device cuda|runs/t5")


@pytest.fixture(scope="module")
def files(tmp_path_factory, pairs, tiny):
    """A folder with the files and the models that the docs' examples refer to."""
    folder, rows = tmp_path_factory.mktemp("docs"), pairs[:40]
    cases = [[i, s, s[:20], s[20:], t * (i % 9 > 0), "阿莫西林"] for i, (s, t) in enumerate(rows)]
    lines = [(f"i lost {i} .", f"j'ai perdu {i} .") for i in range(40)]
    tables = {
        "cases.xlsx cases.csv new-cases.xlsx new.xlsx test.csv notes.xlsx big.csv": (
            "病历号 正文 主诉 病史 小结 药名".split(),
            cases,
        ),
        "论文.xlsx": (["摘要", "标题"], [[row[1], row[4]] for row in cases]),
        "pairs.tsv test.tsv": ("source target one two".split(), [[s, t, t, t] for s, t in lines]),
        "AutoMaster.csv new.csv": (
            "Brand Model Question Dialogue Report".split(),
            [["甲", "乙", *row[2:5]] for row in cases],
        ),
    }
    for names, (header, grid) in tables.items():
        for name in names.split():
            write_table(Table(name, header, grid), folder / name)
    texts = {
        "src.txt novel.txt test.txt report.txt abstracts.txt notes/a.txt": [s for s, _ in rows],
        "tgt.txt outputs.txt references.txt more-references.txt": [t for _, t in rows],
        "pairs.txt later.txt": map("\t".join, lines),
        "ptb.train.txt ptb.valid.txt ptb.test.txt": [f"the company said {i}" for i in range(40)],
        "sgns.zhihu.word": [f"{word} 0.1 0.2 0.3 0.4" for word in ("患者", "车主", "模型")],
    }
    (folder / "notes").mkdir()
    for names, content in texts.items():
        text = "".join(f"{line}\n" for line in content)
        for name in names.split():
            (folder / name).write_text(text, "utf-8")
    for name in "titles", "cases", "old", "dialogues":
        zhaiyao.train(rows, folder / "runs" / name, steps=1, settings=tiny)
    zhaiyao.train(folder / "novel.txt", folder / "runs/novel", task="lm", steps=1)
    return folder


def code_blocks(page):
    """Return the language and the code of each example on a page."""
    return re.findall(
        r"^```(sh|python|toml)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.S | re.M
    )


def shell_lines(block):
    """Return the commands in a block of shell code, with continued lines joined."""
    lines = block.replace("\\\n", "").splitlines()
    return [line for line in lines if line.strip() and not line.startswith("#")]


def run_example(line, run, address):
    """Run a shell line that calls zhaiyao or its server, and ignore any other."""
    words = shlex.split(line.replace("- < ", ""), comments=True)
    if words[0] == "curl":
        url = words[1].replace("http://127.0.0.1:8000", address)
        assert httpx.post(url, json=json.loads(words[-1])).json()["predictions"]
    if words[0] not in ("zhaiyao", "torchrun"):
        return
    words = words[words.index("zhaiyao") + 1 :]
    if ONLY_PARSED.search(" ".join(words)):
        _app(words).parse_args(words)
        return
    # Examples may reuse an output's name.
    if "--out" in words and not {"--resume", "--overwrite"} & set(words):
        out = Path(words[words.index("--out") + 1])
        shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
    outcome = run(*words)
    assert outcome.status == 0, (line, outcome.err)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if code_blocks(page) and "tutorial" not in page]
)
def test_the_examples_run(page, files, run, serving, monkeypatch):
    shutil.copytree(files, ".", dirs_exist_ok=True)
    monkeypatch.setattr(
        Schedule, "exhausted_budget", lambda self: "steps" if self.step > 1 else None
    )
    with serving("runs/titles") as address:
        for kind, block in code_blocks(page):
            if kind == "toml":
                Path("my.toml").write_text(block, "utf-8")
                run_example("zhaiyao check cases.xlsx --config my.toml", run, address)
            elif kind == "python":
                shutil.rmtree(
                    "runs/titles" if "README" in page else "runs/cases", ignore_errors=True
                )
                exec(block.replace("http://127.0.0.1:8000", address), {"zhaiyao": zhaiyao})
            else:
                for line in shell_lines(block):
                    run_example(line, run, address)


@pytest.mark.slow
def test_the_tutorial_runs_in_order_from_an_empty_folder(run):
    assert not list(Path().iterdir())
    for kind, block in code_blocks(TUTORIAL):
        if kind == "python":
            exec(block, {})
            continue
        for line in shell_lines(block):
            program, *arguments = shlex.split(line, comments=True)
            assert program == "zhaiyao", line
            outcome = run(*arguments)
            assert outcome.status == 0, (line, outcome.err)
    text = (ROOT / TUTORIAL).read_text("utf-8")
    mentioned = re.findall(r"`([\w./]+\.(?:xlsx|html|model))`", text)
    assert mentioned
    assert [name for name in mentioned if not Path(name).exists()] == []


def test_the_chinese_tutorial_has_the_same_examples():
    installing, *examples = code_blocks(CHINESE_TUTORIAL)
    assert installing[1].startswith("pip install")
    assert examples == code_blocks(TUTORIAL)


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\(([^)]+)\)", (ROOT / page).read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    ("term", "page"),
    [
        ("MBR", "commands.md"),
        ("EMA", "training.md"),
        ("OOV", "tokens.md"),
        ("constrained decoding", "control.md"),
        ("scheduled sampling", "networks.md"),
    ],
)
def test_a_search_for_the_usual_term_finds_its_page(term, page):
    assert term in (ROOT / "docs" / page).read_text("utf-8")


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_settings_reference_is_up_to_date(language):
    script = runpy.run_path(ROOT / "docs/settings.py")
    assert script["PAGES"][language].read_text("utf-8") == script["page"](language), (
        "run `make docs`"
    )
