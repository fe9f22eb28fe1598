"""Finding the files of a folder in the contest's layout."""

import filecmp
import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, base_language

_PAIRS = [f"train.{suffix}{packed}" for packed in ("", ".gz") for suffix in ("txt", "tsv", "csv")]
_ONE_SIDE = re.compile(r"(train|dev|val|valid|test)[._]([a-z]{2})(?:\.txt)?(?:\.gz)?")


@dataclass(frozen=True)
class ContestFolder:
    """`train.txt`, `dev_en.txt`, `dev_zh.txt`, `test_en.txt` and `en-zh.dic`, or `train.en` and the like."""

    path: Path
    pairs: Path | None
    sides: dict[tuple[str, str], Path]  # by part and language
    dictionaries: list[Path]
    test: Path | None = None  # a test file that was named, not found

    @classmethod
    def open(cls, path: StrPath) -> "ContestFolder":
        path = Path(path)
        if not path.is_dir():
            raise TermnmtError("is not a folder" if path.exists() else "no such file or folder", path)
        present = {file.name.lower(): file for file in sorted(path.iterdir()) if file.is_file()}
        sides = {
            (found[1].replace("valid", "dev").replace("val", "dev"), found[2]): file
            for name, file in reversed(present.items())  # a plain file wins over its gzip
            if (found := _ONE_SIDE.fullmatch(name)) and found[2] != "gz"
        }
        pairs = next((present[name] for name in _PAIRS if name in present), None)
        return cls(path, pairs, dict(sorted(sides.items())), sorted(path.glob("*.dic")))

    @classmethod
    def of_test(cls, path: StrPath) -> "ContestFolder":
        """A folder, or a test file that stands alone."""
        return cls(Path(path).parent, None, {}, [], Path(path)) if Path(path).is_file() else cls.open(path)

    @property
    def has_training_data(self) -> bool:
        return self.pairs is not None or any(part == "train" for part, _ in self.sides)

    @property
    def is_sample(self) -> bool:
        """Whether it holds the embedded sample's training text, wherever it was copied."""
        sample = sample_folder() / "train.txt"
        return self.pairs is not None and filecmp.cmp(self.pairs, sample, shallow=False)

    @property
    def langs(self) -> Langs | None:
        """From the dictionary's name, or from the one language that has a test file."""
        if len(self.dictionaries) == 1 and re.fullmatch("[a-z]{2}-[a-z]{2}", self.dictionaries[0].stem):
            return Langs.parse(self.dictionaries[0].stem)
        tested = {language for part, language in self.sides if part == "test"}
        others = {language for _, language in self.sides} - tested
        return Langs(*tested, *others) if len(tested) == len(others) == 1 else None

    def file(self, part: str, language: str) -> Path | None:
        return self.sides.get((part, base_language(language)))

    def test_file(self, language: str) -> Path:
        if not (found := self.test or self.file("test", language)):
            raise TermnmtError(f"holds no test_{base_language(language)}.txt", self.path)
        return found

    def parallel(self, part: str, langs: Langs) -> tuple[Path, Path] | None:
        source, target = (self.file(part, language) for language in langs)
        return (source, target) if source and target else None

    def dictionary(self, langs: Langs) -> Path | None:
        named = [path for path in self.dictionaries if path.stem == "-".join(map(base_language, langs))]
        if not named and len(self.dictionaries) > 1:
            raise TermnmtError("holds several dictionaries; name one with `terms=`", self.path)
        return next(iter(named + self.dictionaries), None)


def sample_folder() -> Path:
    return Path(str(files("termnmt.sample")))


def default_folder() -> Path:
    """`./dataset` or `./data` if one holds training data, else the embedded sample."""
    folders = (Path(name) for name in ("dataset", "data"))
    return next(
        (f for f in folders if f.is_dir() and ContestFolder.open(f).has_training_data), sample_folder()
    )
