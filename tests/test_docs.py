"""The manual's commands and Python blocks run, in each page's order, and its links lead somewhere.

Every training run is cut to a few steps. What needs the Internet or several machines is only parsed.
"""

import ast
import configparser
import json
import re
import shlex
import shutil
import subprocess
import tomllib
from functools import cache
from itertools import pairwise
from pathlib import Path

import click
import openpyxl
import pytest
from markdown_it import MarkdownIt

import termnmt
from chat_server import chat_server
from document_samples import docx
from document_samples import run as word_run
from serving import served, serving
from termnmt.server.running import Server
from termnmt.text.contest import sample_folder
from termnmt.text.parallel import read_corpus
from termnmt_cli.main import main
from tiny_runs import SHAPE

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/*.md", "data/README.md", "dictionaries/README.md")
    for path in ROOT.glob(pattern)
)
PROGRAMS = {"termnmt", "torchrun", "python", "pip", "make", "printf", "echo", "curl"}
T5 = "google-t5/t5-small"  # a folder of this name holds a tiny model
CHAT_URL, SERVER_URL = "http://localhost:11434/v1", "http://127.0.0.1:8000"
ONLY_PARSED = re.compile(
    rf"""
    termnmt\ demo  # it is not cut down by the patch of `train`, and has a test of its own
    | data\ get | get_tatoeba | cuda
    | (--model\ |--from\ |Translator.load\(")(?!{T5})[\w-]+/[\w-]  # a model on the Hub
    | ://(?!localhost:11434/v1|127.0.0.1:8000)  # an address for which the test has no server
    """,
    re.VERBOSE,
)
LANGS = ("en", "zh", "de")
TERMS = [
    ("face mask", "口罩", "Mundschutz"),
    ("child page", "子页面", "Unterseite"),
    ("slug", "别名", "Kurztitel"),
    ("approval", "批准", "Freigabe"),
]


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))


def inline_tokens(page):
    return [child for token in tokens_of(page) for child in token.children or []]


def blocks_of(page):
    """The language and the text of each block of code."""
    blocks = []
    for token in (token for token in tokens_of(page) if token.type in ("fence", "code_block")):
        is_shell, is_python = token.content.split()[0] in PROGRAMS, re.match(r"\w+ = |from ", token.content)
        blocks.append((token.info or ("sh" if is_shell else "python" if is_python else ""), token.content))
    return blocks


def commands_in(language, text):
    """Each command line, with the output that is shown below it."""
    if language == "console":
        return re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", text)
    return [(line, "") for line in text.splitlines() if line.strip()] if language == "sh" else []


def parse(arguments, *, whole=True):
    """Raises if the command or an option is unknown, or if a `whole` command lacks an argument."""
    command, arguments = main, list(arguments)
    while isinstance(command, click.Group) and arguments and not arguments[0].startswith("-"):
        command = command.commands[arguments.pop(0)]
    if whole:
        command.make_context("termnmt", arguments)
    else:
        known = {"--help", *(name for param in command.params for name in param.opts + param.secondary_opts)}
        assert {word for word in arguments if word.startswith("-")} <= known


def check_without_running(words, *, whole=True):
    match words:
        case ["termnmt", *arguments] | ["python", "-m", "termnmt_cli", *arguments]:
            parse(arguments, whole=whole)
        case ["torchrun", *_] if "termnmt_cli" in words:
            parse(words[words.index("termnmt_cli") + 1 :], whole=whole)
        case ["python", script, *_] if script.endswith(".py"):
            assert (ROOT / script).is_file()
        case ["make", target]:
            assert f"\n{target}:" in (ROOT / "Makefile").read_text()
        case ["pip", "install", package]:
            (setup := configparser.ConfigParser()).read(ROOT / "setup.cfg")
            assert set(re.findall(r"\[(\w+)]", package)) <= set(setup["options.extras_require"])
            assert set(re.findall(r"termnmt-([\d.]+)-", package)) <= {termnmt.__version__}
        case _:
            assert not whole, "this test does not know the program"


def anchors_of(page):
    """As GitHub makes them."""
    tokens = tokens_of(page)
    titles = (text.children for before, text in pairwise(tokens) if before.type == "heading_open")
    texts = ("".join(part.content for part in title) for title in titles)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}


def links_of(page):
    addresses = (token.attrs.get("href") or token.attrs.get("src") for token in inline_tokens(page))
    normal = (MarkdownIt().normalizeLinkText(one) for one in addresses if one and "://" not in one)
    return [
        ((ROOT / page).parent.joinpath(file or Path(page).name).resolve(), anchor)
        for file, _, anchor in (address.partition("#") for address in normal)
    ]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert {path.resolve() for path in ROOT.glob("docs/*.md")} <= {path for path, _ in links_of("README.md")}


def test_both_readmes_show_the_same_code():
    english, chinese = (
        [re.sub(r" +# .*", "", text) for _, text in blocks_of(page)] for page in ("README.md", "README.zh.md")
    )
    assert english == chinese


@pytest.mark.parametrize("page", [page for page in PAGES if page != "CHANGELOG.md"])
def test_commands_in_sentences_exist(page):
    for token in inline_tokens(page):
        if token.type == "code_inline" and token.content.split()[0] in PROGRAMS:
            check_without_running(shlex.split(token.content), whole=False)


def train_briefly(*arguments, train=termnmt.train, **settings):
    is_shaped = any(settings.get(name) for name in ("preset", "config", "start_from", "resume"))
    budget = {"minutes": None, "epochs": None, "steps": 4 if settings.get("resume") else 2}
    shape = {} if is_shaped else {"config": termnmt.TrainConfig().updated(model=SHAPE)}
    return train(*arguments, **settings | budget | shape | {"device": "cpu", "batch_tokens": 96})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with the files and models that the manual names without making them."""
    from tiny_pretrained import build

    folder = tmp_path_factory.mktemp("manual")
    pairs = sorted(read_corpus(sample_folder()).pairs, key=lambda pair: len(pair[0]))[:400:10]
    rows = [(*pair, f"Der Satz {pair[0]}") for pair in pairs] + TERMS
    english, chinese, german = ([row[side] for row in rows] for side in range(3))
    sources, targets = ["Wear the face mask.", *english[:2]], ["戴上口罩。", *chinese[:2]]
    tabbed = ["\t".join(row[:2]) for row in rows]
    units = "".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{lang}"><seg>{text}</seg></tuv>' for lang, text in zip(LANGS, row))
        + "</tu>"
        for row in rows
    )
    entry = ['msgid "Wear a face mask."', 'msgstr "戴上口罩。"']
    segment = '<refset><doc docid="a"><seg id="1">{}</seg></doc></refset>'
    record = {"en": sources[0], "zh": targets[0], "terms": {"face mask": "口罩"}}
    [guide] = [text for language, text in blocks_of("docs/client-work.md") if language == "markdown"]
    contents = {
        "pairs.tsv contest/train.txt": tabbed,
        "dict.tsv en-zh.dic contest/en-zh.dic": ["face mask\t口罩"],
        "manual.txt docs/a.md dev_en.txt contest/dev_en.txt contest/test_en.txt": sources,
        "manual.zh dev.hyp old.hyp new.hyp dev_zh.txt contest/dev_zh.txt": targets,
        "train.en": english[3:],
        "train.de": german[3:],
        "val.en": english[:3],
        "val.de": german[:3],
        "parts.tsv": ["pump\tPumpe"],
        "client.tsv": ["\t".join(row) for row in [LANGS, *rows]],
        "client.tmx": [f'<tmx version="1.4"><header srclang="en"/><body>{units}</body></tmx>'],
        "app.po messages.po": ['msgid ""', 'msgstr "Language: zh\\n"', "", *entry],
        "system.sgm": [segment.format("un masque")],
        "dev.fr.sgm": [segment.format('le <term id="1" src="mask" tgt="masque"> masque </term>')],
        "system.jsonl documents.jsonl": [json.dumps(record)],
        "guide.md": guide.splitlines(),
    }
    for names, lines in contents.items():
        for path in (folder / name for name in names.split()):
            path.parent.mkdir(exist_ok=True)
            path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    (folder / "manual.docx").write_bytes(docx(f"<w:p>{word_run(sources[0])}</w:p>"))
    book = openpyxl.Workbook()
    for row in [LANGS, *TERMS]:
        book.active.append(row)
    book.save(folder / "client.xlsx")
    shutil.copytree(ROOT / "dictionaries", folder / "dictionaries")
    build("t5", folder / T5, list(zip(english, german)))
    train_briefly(folder / "contest", folder / "model")
    train_briefly(folder / "contest", folder / "zh-en-model", langs="zh-en")
    return folder


@pytest.fixture(scope="module")
def own_addresses(tmp_path_factory):
    """Returns a function that puts servers of this test in place of those that a text names."""
    with (
        chat_server("戴上口罩。") as chat,
        serving(tmp_path_factory.mktemp("store"), served(langs="en-zh")) as api,
    ):
        yield lambda text: text.replace(CHAT_URL, chat.url).replace(SERVER_URL, api.url)


@pytest.fixture
def folder(files, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TERMNMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(termnmt, "train", train_briefly)
    # `serve` loads everything, and returns where it would start to wait for requests.
    monkeypatch.setattr(Server, "serve_on", lambda server, listener: None)
    for name in "_stop_on_signals", "_log_no_text":
        monkeypatch.setitem(main.commands["serve"].callback.__globals__, name, lambda *server: None)
    return tmp_path


def in_shell(line):
    return subprocess.run(line, shell=True, check=True, capture_output=True, encoding="utf-8").stdout


def run_command(line, shown, run):
    feed, _, command = line.rpartition(" | ")
    words = shlex.split(command, comments=True)
    if words[0] in ("printf", "echo"):
        in_shell(line)
    elif words[0] == "curl":
        assert not shutil.which("curl") or "error" not in json.loads(in_shell(line))
    elif words[0] != "termnmt":
        check_without_running(words)
    else:
        more = ["--port", 0, "--store", "store"] if words[1] == "serve" else []
        if words == ["termnmt", "train"]:  # a reader's first command, before there is any model
            shutil.rmtree("model")
        result = run(*words[1:], *more, input=in_shell(feed) if feed else None)
        # The models are untrained, so a check may well find fault with their output.
        has_found_faults = re.search("Checked .* Issues in|is not a valid translation", result.stderr)
        assert result.exit_code == 0 or has_found_faults, f"{line}\n{result.stderr}"
        if shown and words[1] == "terms":
            assert result.stdout == shown
        elif shown and words[1] == "translate":
            assert result.stdout.count("\n") == shown.count("\n")


@pytest.mark.parametrize("page", [page for page in PAGES if page != "README.zh.md" and blocks_of(page)])
def test_code_runs(page, folder, own_addresses, run):
    # What a reader of a page would have at hand.
    names = {"outputs": ["戴上口罩。"], "references": ["请戴上口罩。"], "sources": ["Wear a face mask."]}
    names["Translator"] = termnmt.Translator
    for language, text in blocks_of(page):
        for line, shown in commands_in(language, text):
            if ONLY_PARSED.search(line):
                check_without_running(shlex.split(line.rpartition(" | ")[2], comments=True))
            else:
                run_command(own_addresses(line), shown, run)
        if language == "python":
            tree = ast.parse(own_addresses(text))
            if ONLY_PARSED.search(text):
                tree.body = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
            exec(compile(tree, page, "exec"), names)
        elif language == "toml":
            termnmt.TrainConfig().updated(**tomllib.loads(text))
        elif language == "json":
            json.loads(text)
