"""Derive routing signals from a request. Section numbers refer to rules.txt."""

from scaffold.hook.policy import WorkKind
from scaffold.hook.routing import phrases
from scaffold.hook.routing.phrases import WordSpan
from scaffold.hook.routing.request import ParsedPrompt
from scaffold.hook.routing.rules import RuleMatcher, RuleOverrides

_MAX_SIMPLE_WORDS = 16
_MAX_OBJECT_WORDS = 6
# In "fix the import in auth.py", the object of the verb ends at "in".
_PREPOSITIONS = {"in", "on", "at", "to", "for", "from", "with", "about", "under", "that", "so"}
_SIMPLE_WORK = {
    "creative": WorkKind.READING,
    "small": WorkKind.EDITING,
    "command": WorkKind.RUNNING,
    "lookup": WorkKind.READING,
}


class RequestSignals:
    def __init__(self, request: ParsedPrompt, overrides: RuleOverrides) -> None:
        self._has_paste = request.has_paste
        self.matches = RuleMatcher(request.unquoted_text, overrides)
        is_unquoted = request.unquoted_text == request.text
        self._full_text_matches = (
            self.matches if is_unquoted else RuleMatcher(request.text, overrides)
        )

    def find_sensitive_work(self) -> str | None:
        """Return a reason if the request asks for a sensitive action (section 2)."""
        spans = self.matches.find_spans("sensitive_action") or self._find_sensitive_tasks()
        return self.matches.format_reason("sensitive work", spans) if spans else None

    def matches_only(self, *rules: str) -> bool:
        """Return True if `rules` and filler words match every word of the request (section 3)."""
        words = self.matches.text.words
        if self._has_paste or len(words) > _MAX_SIMPLE_WORDS:
            return False
        return len(phrases.get_covered_positions(self.matches.find_spans(*rules, "filler"))) == len(
            words
        )

    def starts_with_approval(self) -> bool:
        """Return True if the first clause is an approval: "Yes, but keep the old endpoint"."""
        clauses = self.matches.text.clauses
        approval_positions = phrases.get_covered_positions(self.matches.find_spans("go_on"))
        if (
            not clauses
            or approval_positions.isdisjoint(clauses[0])
            or self.matches.text.words[0].isdigit()
        ):
            return False
        return phrases.get_covered_positions(
            self.matches.find_spans("go_on", "assent", "filler")
        ).issuperset(clauses[0])

    def find_simple_work(self) -> tuple[WorkKind, str] | None:
        """Return the work kind and a reason if the request is only a simple task (section 4)."""
        matches = self.matches
        if self._has_paste or len(matches.text.words) > _MAX_SIMPLE_WORDS:
            return None
        for rule, work_kind in _SIMPLE_WORK.items():
            if spans := matches.find_spans(rule):
                if matches.find_spans("not_simple") or self._has_other_clause(spans[-1]):
                    return None
                return work_kind, matches.format_reason("a simple request", spans[-1:])
        return None

    def find_sensitive_mention(self) -> str | None:
        """Return a reason if the request or pasted text has a sensitive term (section 5)."""
        spans = self._full_text_matches.find_spans("sensitive", "sensitive_action", "risk")
        return (
            self._full_text_matches.format_reason("it mentions something sensitive", spans)
            if spans
            else None
        )

    def is_self_contained(self) -> bool:
        """Return True if the request names a task and does not refer to earlier work."""
        has_task = self._find_imperative_verbs() or self.matches.find_spans(*_SIMPLE_WORK)
        return bool(has_task) and not self.matches.find_spans("refers_back")

    def classify_work(self) -> WorkKind:
        """Classify the request as reading, reviewing or building (section 6)."""
        matches = self.matches
        read_only_positions = phrases.get_covered_positions(matches.find_spans("reading", "review"))
        is_read_only = read_only_positions and all(
            verb.start in read_only_positions for verb in self._find_imperative_verbs()
        )
        if is_read_only or matches.find_spans("no_changes"):
            return WorkKind.REVIEWING if matches.find_spans("review") else WorkKind.READING
        return WorkKind.BUILDING

    def _find_imperative_verbs(self) -> list[WordSpan]:
        return [
            verb
            for verb in self.matches.find_spans("task")
            if verb.start in self.matches.text.instruction_starts
        ]

    def _find_sensitive_tasks(self) -> list[WordSpan]:
        """Return the span from the first verb with a sensitive object to the end of that object."""
        matches, text = self.matches, self.matches.text
        subject_ends = {subject.start: subject.stop for subject in matches.find_spans("sensitive")}
        if not subject_ends:
            return []
        surface_positions = phrases.get_covered_positions(matches.find_spans("surface"))
        verb_ends = {verb.start: verb.stop for verb in matches.find_spans("task")}
        for clause in text.clauses:
            if clause.start not in text.instruction_starts:
                continue
            first_surface = next(
                (position for position in clause if position in surface_positions), clause.stop
            )
            for start in range(clause.start, first_surface):
                is_infinitive = start > clause.start and text.words[start - 1] == "to"
                if start in verb_ends and (start in text.instruction_starts or is_infinitive):
                    target = self._find_verb_object(verb_ends[start], clause)
                    ends = [
                        subject_ends[position] for position in target if position in subject_ends
                    ]
                    if ends and first_surface >= target.stop:
                        return [range(start, ends[-1])]
        return []

    def _find_verb_object(self, start: int, clause: WordSpan) -> WordSpan:
        words = self.matches.text.words
        stop = min(start + _MAX_OBJECT_WORDS, clause.stop)
        preposition_positions = (
            position for position in range(start, stop) if words[position] in _PREPOSITIONS
        )
        return range(start, next(preposition_positions, stop))

    def _has_other_clause(self, match: WordSpan) -> bool:
        """Return True if a clause is outside `match` and is not only assent, chat or filler."""
        filler_positions = phrases.get_covered_positions(
            self.matches.find_spans("assent", "chat", "filler")
        )
        return any(
            set(clause).isdisjoint(match) and not filler_positions.issuperset(clause)
            for clause in self.matches.text.clauses
        )
