"""Match the rules' phrases against a text in linear time. rules.txt documents their syntax.

Unlike regular expressions, phrases need no compiling at start-up, and no edit can make them slow.
A project's phrases may use two more operators: `a & b` requires both operands, at any position,
and `"` matches quoted text.
"""

import re
from collections.abc import Collection, Iterable

WordSpan = range  # The positions of the words that a phrase matched.

_MAX_GAP_WORDS = 6
_TOKEN = r'[^\W_]+|->|[.!?;](?!\S)|[\n,:"]'
_CAMEL_CASE_BOUNDARY = r"(?<=[a-z]{3})(?=[A-Z][a-z]{2})"
_SENTENCE_ENDS = {".", "!", "?", ";", "\n"}
_CONJUNCTIONS = {"and", "then", "but"}
# Words that may precede the verb of an instruction.
_INSTRUCTION_PREFIXES = {
    *("please", "pls", "just", "now", "also", "so", "ok", "okay", "hey", "lets", "help me"),
    *("can you", "can u", "could you", "i want to", "i need to", "we need to"),
    *("i want you to", "i need you to"),
}
_MAX_PREFIX_LENGTH = 4
# These start a question or a condition. No later clause of such a sentence is an instruction.
NON_IMPERATIVE_OPENERS = {
    "why",
    "what",
    "how",
    "when",
    "if",
    "unless",
    "did",
    "does",
    "is",
    "are",
    "should",
}


def split_phrases(phrases: str) -> list[str]:
    """Split `phrases` at commas and newlines, and normalize case and whitespace."""
    pieces = phrases.replace("\n", ",").split(",")
    return [" ".join(parts) for piece in pieces if (parts := piece.lower().split())]


class TokenizedText:
    """Words in lower case, and the clauses and sentences that they form."""

    def __init__(self, text: str) -> None:
        self.words: list[str] = []
        self.clauses: list[WordSpan] = []
        self.instruction_starts: set[int] = set()  # Word positions.
        self._clause_ends: set[int] = set()
        self._sentence_ends: set[int] = set()
        self._tokenize_text(text)
        self._positions_by_word: dict[str, list[int]] = {}
        for position, word in enumerate(self.words):
            self._positions_by_word.setdefault(word, []).append(position)
        self._vocabulary = f" {' '.join(self._positions_by_word)} "
        self._positions_by_part: dict[str, set[int]] = {}

    def find_phrases(self, phrases: Iterable[str]) -> list[WordSpan]:
        spans: list[WordSpan] = []
        for phrase in phrases:
            operand_spans = list(map(self._match_operand, phrase.split("&")))
            if all(operand_spans):
                spans += (span for operand in operand_spans for span in operand)
        return spans

    def ends_clause(self, position: int) -> bool:
        """Return True if a clause ends immediately before `position`."""
        is_polite = self.words[position : position + 1] in (["please"], ["pls"])
        return is_polite or position in self._clause_ends

    def format_span(self, span: WordSpan) -> str:
        return " ".join(self.words[span.start : span.stop])[:60]

    def _tokenize_text(self, text: str) -> None:
        # resetPassword counts as its two words. Most prompts need not compile that pattern.
        spaced = text if text[1:].islower() else re.sub(_CAMEL_CASE_BOUNDARY, " ", text)
        words, sentence_start, clause_start = self.words, 0, 0
        for token in re.findall(_TOKEN, spaced.lower().replace("'", "").replace("’", "") + "\n"):
            is_punctuation = token in _SENTENCE_ENDS or token in (",", ":")
            if (is_punctuation or token in _CONJUNCTIONS) and clause_start < len(words):
                is_non_imperative = (
                    clause_start > sentence_start
                    and words[sentence_start] in NON_IMPERATIVE_OPENERS
                )
                self._add_clause(
                    range(clause_start, len(words)), may_be_imperative=not is_non_imperative
                )
                clause_start = len(words)
            if token in _SENTENCE_ENDS:
                sentence_start = len(words)
                self._sentence_ends.add(len(words))
            if not is_punctuation:
                words.append(token)

    def _add_clause(self, clause: WordSpan, *, may_be_imperative: bool) -> None:
        self.clauses.append(clause)
        self._clause_ends.add(clause.stop)
        position = clause.start
        while may_be_imperative and position < clause.stop:
            self.instruction_starts.add(position)
            if not (prefix_length := self._get_prefix_length(position)):
                break
            position += prefix_length

    def _get_prefix_length(self, position: int) -> int:
        if self.words[position] in _CONJUNCTIONS:
            return 1
        for length in range(1, _MAX_PREFIX_LENGTH + 1):
            if " ".join(self.words[position : position + length]) in _INSTRUCTION_PREFIXES:
                return length
        return 0

    def _match_operand(self, operand: str) -> list[WordSpan]:
        parts, required_parts = operand.split(), []
        for part in parts:
            if part not in ("^", "$", "..") and part[0] != "!":
                if not self._find_positions(part):
                    return []
                required_parts.append(part)
        if not required_parts:
            return []
        # Map the position of each partial match's next word to the match's start position.
        start_positions = (
            self.instruction_starts
            if parts[:2] == ["^", ".."]
            else self._find_positions(required_parts[0])
        )
        partial_matches = {position: position for position in start_positions}
        for part in parts:
            partial_matches = self._advance_matches(partial_matches, part)
        return [range(start, stop) for stop, start in sorted(partial_matches.items())]

    def _advance_matches(self, partial_matches: dict[int, int], part: str) -> dict[int, int]:
        matches = partial_matches.items()
        if part == "^":
            return {
                position: start
                for position, start in matches
                if position in self.instruction_starts
            }
        if part == "$":
            return {position: start for position, start in matches if self.ends_clause(position)}
        if part == "..":
            return {
                next_position: start
                for position, start in matches
                for next_position in self._get_gap_positions(position)
            }
        if part.startswith("!"):
            forbidden = self._find_positions(part[1:])
            return {position: start for position, start in matches if position not in forbidden}
        allowed = self._find_positions(part)
        return {
            position + 1: start
            for position, start in matches
            if position in allowed and (position == start or position not in self._sentence_ends)
        }

    def _get_gap_positions(self, position: int) -> WordSpan:
        last = position
        while last < position + _MAX_GAP_WORDS and last not in self._sentence_ends:
            last += 1
        return range(position, last + 1)

    def _find_positions(self, part: str) -> set[int]:
        """Return the positions of the words that match any alternative in `part`."""
        if part not in self._positions_by_part:
            positions = self._positions_by_part[part] = set()
            for pattern in part.split("|"):
                if "*" in pattern or pattern == "#":
                    for word in self._find_matching_words(pattern):
                        positions.update(self._positions_by_word[word])
                elif pattern in self._positions_by_word:
                    positions.update(self._positions_by_word[pattern])
        return self._positions_by_part[part]

    def _find_matching_words(self, pattern: str) -> Collection[str]:
        if pattern == "#":
            return [word for word in self._positions_by_word if word.isdigit()]
        # Every word is delimited by spaces, so a * only removes the delimiter on its side.
        substring = f" {pattern} ".replace(" *", "").replace("* ", "")
        if substring not in self._vocabulary:
            return ()
        return [word for word in self._positions_by_word if substring in f" {word} "]


def get_covered_positions(spans: Iterable[WordSpan]) -> set[int]:
    return {position for span in spans for position in span}
