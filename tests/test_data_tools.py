import io
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from termnmt.corpora.split import split_corpus, split_pairs
from termnmt.corpora.stats import corpus_stats
from termnmt.corpora.tatoeba import get_tatoeba
from termnmt.errors import TermnmtError
from termnmt.terms.glossary import Glossary
from termnmt.text.parallel import read_corpus, read_pairs


def write(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.txt").write_text(text, encoding="utf-8")
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_stats_count_words_and_unknown_words(tmp_path, run):
    train = "the cat\tdie Katze\nthe cat\tdie Katze\nthe null NA, the\tnull\nalone\t\n"
    write(tmp_path, train=train, dev_en="the dog saw the\n", dev_de="der Hund\n", test_en="cat\n")
    stats = corpus_stats(tmp_path)
    assert (str(stats.langs), stats.pairs, stats.duplicates, stats.incomplete) == ("en-de", 4, 1, 1)
    assert list(stats.counts.loc["en", "train"])[:-1] == [4, 10, 6, 4, 2.5, 5]
    assert stats.counts["unknown"].dropna().to_dict() == {
        ("en", "dev"): 0.5,
        ("en", "test"): 0,
        ("de", "dev"): 1,
    }
    rows = [line.split() for line in run("data", "stats", tmp_path).stdout.splitlines()]
    assert ["dev", "1", "4", "3", "2", "4.0", "4", "50.00%"] in rows


def test_coverage_takes_the_commonest_training_words(tmp_path):
    common, rare = (" ".join(f"{letter}{n}" for n in range(100)) for letter in "cr")
    write(tmp_path, train=f"{rare}\tx\n" + f"{common}\tx\n" * 3, dev_en="c1 r1 r2 new\n")
    coverage = corpus_stats(tmp_path, "en-de").coverage
    assert coverage.loc["en", "train"].to_dict() == {100: 0.75, 200: 1}
    assert coverage.loc["en", "dev"].to_dict() == {100: 0.25, 200: 0.75}


def test_chinese_is_counted_in_words(tmp_path):
    write(tmp_path, train="We like the music.\t我们喜欢音乐。\n")
    assert list(corpus_stats(tmp_path).target[0].frequencies.index) == ["我们", "喜欢", "音乐", "。"]


def test_stats_refuse_a_side_without_text(tmp_path):
    with pytest.raises(TermnmtError, match="holds no de text"):
        corpus_stats(write(tmp_path, train="a\t\n"), "en-de")


@pytest.mark.parametrize("seed", range(5))
def test_split_shares_no_source_and_loses_nothing(seed):
    pairs = [(f"Line {n}", f"Zeile {n}") for n in range(80)] + [("", "leer"), ("empty", " ")]
    pairs += [(f"line  {n} ", f"Reihe {n}") for n in range(30)] + pairs[:8]
    split = split_pairs(pairs, dev=20, test=0.25, seed=seed)
    assert list(map(len, split)) == [70, 20, 30]
    assert Counter(split.train + split.dev + split.test) == Counter(pairs)
    numbers = [{source.split()[-1] for source, _ in part if source} for part in split]
    assert sum(map(len, numbers)) == len(set.union(*numbers))
    assert {("", "leer"), ("empty", " ")} <= set(split.train)
    assert split == split_pairs(pairs, 20, 0.25, seed) != split_pairs(pairs, 20, 0.25, seed + 1)


@pytest.mark.parametrize(("dev", "message"), [(10, "nothing to train on"), (1.5, "neither"), (-1, "neither")])
def test_split_refuses_impossible_sizes(dev, message):
    with pytest.raises(TermnmtError, match=message):
        split_pairs([(str(n), "x") for n in range(10)], dev)


def test_a_split_folder_states_its_languages_and_is_never_overwritten(tmp_path, run):
    write(tmp_path, a_fr="".join(f"mot {n}\n" for n in range(40)), a_de="ein\tWort\n" * 40)
    output = tmp_path / "out"
    command = ("data", "split", "--src", tmp_path / "a_fr.txt", "--tgt", tmp_path / "a_de.txt", "-o", output)
    assert "36 training, 2 dev and 2 test" in run(*command).stderr
    pairs, langs, folder = read_corpus(output)
    assert str(langs) == "fr-de"
    assert {target for _, target in pairs} == {"ein Wort"}
    assert len(Glossary.load(folder.dictionary(langs))) == 0
    pairs += read_pairs(folder.parallel("dev", langs)) + read_pairs(folder.parallel("test", langs))
    assert sorted(int(source[4:]) for source, _ in pairs) == list(range(40))

    before, again = contents(output), run(*command, "--seed", 2)
    assert (again.exit_code, contents(output)) == (1, before)


def test_split_keeps_a_folders_dictionary(sample, tmp_path):
    split_corpus(sample, tmp_path, test=0)
    assert set(contents(tmp_path)) == {"train.txt", "dev_en.txt", "dev_zh.txt", "en-zh.dic"}
    assert contents(tmp_path)["en-zh.dic"] == (sample / "en-zh.dic").read_bytes()


@pytest.mark.real_data
def test_split_of_tatoeba(real_data):
    split = split_pairs(read_pairs(real_data / "tatoeba-en-zh" / "train.txt"))
    assert list(map(len, split)) == [24_194, 1000, 1000]
    train, dev, test = ({source.lower() for source, _ in part} for part in split)
    assert not (train & dev or train & test or dev & test)


PAIRS = "Hi.\t嗨。\tCC-BY 2.0 (France) one\nRun!\t跑！\tCC-BY 2.0 (France) two\n"


def archive(text, name="cmn.txt"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as files:
        files.writestr("_about.txt", "About these pairs")
        files.writestr(name, text)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def mirror():
    """The address of a local server, on which each folder behaves in its own way."""
    bodies = {
        "good": archive(PAIRS),
        "cut": archive(PAIRS),
        "page": b"<html>",
        "other": archive(PAIRS, "deu.txt"),
        "prose": archive("no tab\n"),
        "large": bytes(20_000),
        "unsized": bytes(20_000),
        "swelling": archive(PAIRS * 1000),
    }
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            _, folder, name = self.path.split("/")
            if folder == "silent":
                return finished.wait()
            if not self.headers["User-Agent"].startswith("Mozilla/"):
                return self.send_error(406)
            if folder not in bodies or name != "cmn-eng.zip":
                return self.send_error(404)
            self.send_response(200)
            if folder != "unsized":
                self.send_header("Content-Length", len(bodies[folder]))
            self.end_headers()
            self.wfile.write(bodies[folder][: 50 if folder == "cut" else None])

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        finished.set()
        server.shutdown()


def test_get_shows_the_licence_and_never_overwrites(mirror, tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "CC BY 2.0 FR" in run("data", "get", "--mirror", f"{mirror}/good/").stderr
    assert contents(tmp_path) == {"tatoeba-en-zh.tsv": PAIRS.encode()}
    again = run("data", "get", "tatoeba", "--mirror", f"{mirror}/good")
    assert again.exit_code == 1 and "already exists" in again.stderr


def test_get_follows_the_direction_and_reports_progress(mirror, tmp_path):
    seen, output, url = [], tmp_path / "pairs.tsv", f"{mirror}/good/cmn-eng.zip"
    assert get_tatoeba("zh-en", output, mirror=url, on_progress=lambda *sizes: seen.append(sizes)) == 2
    assert read_pairs(output) == [("嗨。", "Hi."), ("跑！", "Run!")]
    assert seen[-1] == (len(archive(PAIRS)),) * 2


@pytest.mark.parametrize(
    ("langs", "folder", "message"),
    [
        ("en-de", "good", "deu-eng.zip: .*404"),
        ("de-zh", "good", "English on one side"),
        ("en-xx", "good", "three-letter code"),
        ("en-zh", "cut", "broke off after 50 of"),
        ("en-zh", "page", "not a readable zip"),
        ("en-zh", "other", "holds no cmn.txt"),
        ("en-zh", "prose", "tab-separated"),
        ("en-zh", "large", "larger than 0.01 MB"),
        ("en-zh", "unsized", "larger than 0.01 MB"),
        ("en-zh", "swelling", "unpacks to more"),
        ("en-zh", "silent", "timed out"),
    ],
)
def test_a_failed_get_leaves_nothing(mirror, tmp_path, langs, folder, message):
    limits = {"timeout": 0.1 if folder == "silent" else 30, "max_megabytes": 0.01}
    with pytest.raises(TermnmtError, match=message):
        get_tatoeba(langs, tmp_path / "pairs.tsv", mirror=f"{mirror}/{folder}", **limits)
    assert not contents(tmp_path)


def test_a_mirror_is_a_web_address(tmp_path):
    with pytest.raises(TermnmtError, match="must begin with http"):
        get_tatoeba("en-zh", tmp_path / "pairs.tsv", mirror=tmp_path.as_uri())
