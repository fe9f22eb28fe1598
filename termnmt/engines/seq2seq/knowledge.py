"""What a model can read, write and be trusted with, as its vocabulary and lexicon show."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from termnmt.language.lemmas import dictionary_form, inflects, singular
from termnmt.language.number_words import implies_digits
from termnmt.language.scripts import foreign_letter, is_symbol
from termnmt.language.words import word_splitter
from termnmt.models.folder import SavedModel
from termnmt.models.tokenizers.base import BYTE_PIECES

_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"[^\W\d_]+")
_USUAL = 0.15  # the probability of a usual rendering
_SHORTEST_STEM = 4
_RARE_PIECES = 4  # a name that a pretrained model reads in this many pieces is new to it


class Knowledge:
    def __init__(self, model: SavedModel) -> None:
        self._vocabulary, self._lexicon = model.vocabulary, model.lexicon
        self._langs, self._is_pretrained = model.info.langs, bool(model.info.pretrained)
        self._fine: set[str] = set()  # characters that are known not to be lacking
        self._table = model.network.lexical_table
        self._piece_renderings = lru_cache(maxsize=1 << 16)(self._find_piece_renderings)
        self.knows = lru_cache(maxsize=1 << 16)(self._knows)
        self._foreign_tokens_for = lru_cache(maxsize=1 << 16)(self._find_foreign_tokens)

    def lacking(self, text: str) -> set[str]:
        """The letters of `text` that the model cannot read, and the symbols that it cannot read or write."""
        unseen = set(text) - self._fine
        lacking = set(filter(self._lacks, unseen))
        self._fine |= unseen - lacking
        return lacking

    def renderings(self, phrase: str) -> list[str]:
        """How the training text usually translates it."""
        return self._lexicon.get(phrase.lower()) or self._piece_renderings(phrase.lower())

    def words(self, text: str) -> list[str]:
        if self._vocabulary.source_space:
            return _WORD.findall(text)
        return [text[start:end] for start, end in word_splitter(self._langs.source).spans(text)]

    @cached_property
    def digit_tokens(self) -> tuple[int, ...]:
        return self._tokens_with(_DIGIT)

    @cached_property
    def foreign_tokens(self) -> tuple[int, ...]:
        """Those with a letter of another script than the target language's."""
        return self._tokens_with(foreign_letter(self._langs.target))

    def accounted_for(self, text: str) -> Iterator[int]:
        """The digit and foreign tokens that a translation of `text` may need."""
        if _DIGIT.search(text) or implies_digits(text, self._langs.source):
            yield from self.digit_tokens
        if self.foreign_tokens:
            for word in self.words(text):
                yield from self._foreign_tokens_for(word.lower())

    def restored_letter(self, before: str, after: str) -> str | None:
        """The letter that makes a word of `before`, an unknown piece and `after`, as Ä does of "nderung"."""
        language = self._langs.target
        for letter in self.missing_letters:
            word = before + letter + after
            if dictionary_form(word, language) or dictionary_form(word.lower(), language):
                return letter
        # Only a compound's first part may be listed.
        return self.restored_letter("", after[:-1]) if not before and len(after) > _SHORTEST_STEM else None

    @cached_property
    def missing_letters(self) -> list[str]:
        """Capitals that the model cannot write although it has their lower case."""
        pieces = set(self._vocabulary.target_texts)
        capitals = {text.upper() for text in pieces if text.islower() and len(text.upper()) == 1}
        return sorted(capitals - pieces) if inflects(self._langs.target) else []

    def _find_piece_renderings(self, word: str) -> list[str]:
        """By the lexical table, for the commonest words, which the lexicon leaves out."""
        pieces = self._vocabulary.encode_source(self._vocabulary.source_space + word)
        if not self._table or len(pieces) != 1:
            return []
        targets, probabilities, _ = self._table.translations(self._table.targets.new_tensor(pieces[0]).long())
        usual = targets[probabilities >= _USUAL].tolist()
        return [text for token in usual if (text := self._vocabulary.target_texts[token].strip()).isalpha()]

    def _lacks(self, char: str) -> bool:
        vocabulary = self._vocabulary
        if char.isalpha():
            plain = unicodedata.normalize("NFKC", char) if self._is_pretrained else char
            return char not in vocabulary.source_letters and min(
                vocabulary.source.encode(plain), default=0
            ) < len(BYTE_PIECES)
        return is_symbol(char) and not all(char in chars for chars in self._characters)

    @cached_property
    def _characters(self) -> list[set[str]]:
        sides = self._vocabulary.source, self._vocabulary.target
        return [set(b"".join(side.pieces[len(BYTE_PIECES) :]).decode()) for side in sides]

    def _knows(self, name: str) -> bool:
        """Whether the model has a translation for a name. One that it would only copy is safer in a slot."""
        pieces = len(self._vocabulary.encode_source(self._vocabulary.source_space + name))
        if self._is_pretrained:
            return pieces < _RARE_PIECES or bool(dictionary_form(name, self._langs.source))
        if usual := self.renderings(name) or (not name.isupper() and self.renderings(singular(name.lower()))):
            return usual[0].lower() != name.lower()
        return pieces == 1 and not name.isupper()

    def _tokens_with(self, pattern: re.Pattern[str]) -> tuple[int, ...]:
        return tuple(
            token for token, text in enumerate(self._vocabulary.target_texts) if pattern.search(text)
        )

    def _find_foreign_tokens(self, word: str) -> tuple[int, ...]:
        """Of the word itself where one token spells it, and of its usual renderings."""
        is_foreign = foreign_letter(self._langs.target).search
        spelled: Iterable[int] = (
            token
            for text in filter(is_foreign, self.renderings(word))
            for token in self._vocabulary.spell_target(text)
        )
        return (*self._whole_words.get(word, ()), *spelled) if len(word) > 1 or word not in "ai" else ()

    @cached_property
    def _whole_words(self) -> dict[str, list[int]]:
        tokens = defaultdict(list)
        for token in self.foreign_tokens:
            if not (text := self._vocabulary.target_texts[token].strip()).islower():
                tokens[text.lower()].append(token)
        return tokens
