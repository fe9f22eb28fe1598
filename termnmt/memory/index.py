"""Finds the texts with the least word edit distance to a query, among up to millions."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

# Rough patterns, since every text passes them. The caller ranks the few that are found with more care.
_MARKUP = re.compile(r"(?::[a-z:]{1,30}:)?`+[^`]*`+|</?[a-z\d][^<>]*>|://[!-~]+")
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W\d_{_UNSPACED}]+|[{_UNSPACED}]")
_ASCII_WORD = re.compile("[a-z]+")
_UNKNOWN = "\0"
_MOST_POSTINGS = 12_000  # that one query counts, from its rarest words on
_MOST_COMPARED = 150


def _words(text: str) -> list[str]:
    text = text.lower()
    if "`" in text or "<" in text or "://" in text:
        text = _MARKUP.sub(" ", text)
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


class WordIndex:
    """An inverted index. A text's key has one character for each word; texts with one key are a group."""

    def __init__(self, texts: Sequence[str]) -> None:
        codes = defaultdict[str, str](map(_character, count()).__next__)
        keys = ["".join(map(codes.__getitem__, _words(text))) for text in texts]
        self._codes = dict(codes)
        self._keys = sorted(dict.fromkeys(keys), key=len)  # so a range of lengths is a range of groups
        self._groups = dict(zip(self._keys, count()))
        self._lengths = np.fromiter(map(len, self._keys), np.int32)
        groups = np.fromiter(map(self._groups.__getitem__, keys), np.int32)
        self._members = np.argsort(groups, kind="stable")
        self._member_starts = np.append(0, np.cumsum(np.bincount(groups)))

        words = np.frombuffer("".join(self._keys).encode("utf-32-le", "surrogatepass"), "<u4")
        postings = words.astype(np.int64) << 32
        postings |= np.repeat(np.arange(len(self._keys), dtype=np.int32), self._lengths)
        postings.sort()
        self._posting_starts = np.searchsorted(postings, np.arange(len(codes) + 2, dtype=np.int64) << 32)
        self._postings = postings.astype(np.int32)  # by word, a group for each time that it has the word

    def nearest(self, text: str, least: float, most: int) -> list[list[int]]:
        """Up to `most` groups of text numbers with a similarity of `least` or more, the best first.

        Texts with the very words of `text` are always found. Others are sought by its rarest words.
        """
        key = "".join([self._codes.get(word, _UNKNOWN) for word in _words(text)])
        groups = self._candidates(key, least)
        if (same := self._groups.get(key)) is not None and same not in groups:
            groups.append(same)
        keys = [self._keys[group] for group in groups]
        best = process.extract(
            key, keys, scorer=Levenshtein.normalized_similarity, limit=most, score_cutoff=least
        )
        starts = self._member_starts
        return [self._members[starts[groups[n]] : starts[groups[n] + 1]].tolist() for _, _, n in best]

    def _candidates(self, key: str, least: float) -> list[int]:
        lengths = np.array([int(least * len(key)), int(len(key) / least) + 1], np.int32)
        bounds = self._lengths.searchsorted(lengths).astype(np.int32)
        starts, lists = self._posting_starts, []
        for word in map(ord, dict.fromkeys(key)):
            postings = self._postings[starts[word] : starts[word + 1]]
            first, last = postings.searchsorted(bounds).tolist()
            lists.append(postings[first:last])
        lists.sort(key=len)
        enough = np.searchsorted(np.cumsum([0, *map(len, lists)]), _MOST_POSTINGS)
        if not lists:
            return []
        groups, shared = np.unique(np.concatenate(lists[:enough]), return_counts=True)
        if len(groups) > _MOST_COMPARED:
            share = shared / np.maximum(self._lengths[groups], len(key))
            groups = groups[np.argpartition(-share, _MOST_COMPARED)[:_MOST_COMPARED]]
        return groups.tolist()


def _character(number: int) -> str:
    """Past a million distinct words, some share a character."""
    return chr(1 + number % sys.maxunicode)
