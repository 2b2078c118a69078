"""Load the bundled rules, and match them against a text with a project's overrides applied."""

import os
from collections.abc import Iterable
from functools import cache

from scaffold.hook.routing import phrases
from scaffold.hook.routing.phrases import TokenizedText, WordSpan
from scaffold.system import files

PhrasesByRule = dict[str, list[str]]


@cache
def load_bundled_rules() -> PhrasesByRule:
    """Parse rules.txt, in which each rule name precedes its indented phrases."""
    text = files.read_text(os.path.join(os.path.dirname(__file__), "rules.txt")) or ""
    lines: dict[str, list[str]] = {}
    current: list[str] = []
    for line in text.splitlines():
        if line.startswith(" "):
            current.append(line)
        elif line and not line.startswith("#"):
            current = lines.setdefault(line.removesuffix(":"), [])
    return {
        rule: phrases.split_phrases("\n".join(rule_lines)) for rule, rule_lines in lines.items()
    }


class RuleOverrides:
    """The phrases that a project adds to the bundled rules, or disables in them."""

    def __init__(self) -> None:
        self.added: PhrasesByRule = {}
        self.disabled: PhrasesByRule = {}

    def add_phrases(self, rule: str, added_phrases: Iterable[str]) -> None:
        self.added.setdefault(rule, []).extend(added_phrases)

    def disable_phrases(self, rule: str, excluded_phrases: Iterable[str]) -> None:
        """Discard each match of the bundled `rule` that overlaps a match of `excluded_phrases`."""
        self.disabled.setdefault(rule, []).extend(excluded_phrases)


class RuleMatcher:
    """Match the rules against one text. Each rule is evaluated on first use, and cached."""

    def __init__(self, text: str, overrides: RuleOverrides) -> None:
        self.text = TokenizedText(text)
        self._overrides = overrides
        self._spans_by_rule: dict[str, list[WordSpan]] = {}

    def find_spans(self, *rules: str) -> list[WordSpan]:
        for rule in rules:
            if rule not in self._spans_by_rule:
                self._spans_by_rule[rule] = self.find_family_spans(rule, "family")
        return [span for rule in rules for span in self._spans_by_rule[rule]]

    def find_family_spans(self, rule: str, family: str) -> list[WordSpan]:
        """Return the matches of `rule`, with `family` substituted for the FAMILY placeholder."""

        def find_rule_phrases(source: PhrasesByRule) -> list[WordSpan]:
            rule_phrases = source.get(rule, [])
            return self.text.find_phrases(
                phrase.replace("family", family) for phrase in rule_phrases
            )

        disabled_positions = phrases.get_covered_positions(
            find_rule_phrases(self._overrides.disabled)
        )
        return [
            *filter(disabled_positions.isdisjoint, find_rule_phrases(load_bundled_rules())),
            *find_rule_phrases(self._overrides.added),
        ]

    def format_reason(self, description: str, spans: list[WordSpan]) -> str:
        return f'{description} ("{self.text.format_span(spans[0])}")'
