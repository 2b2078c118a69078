"""Parse a pin, which restricts a thread to one model and effort: "Use only FAMILY/EFFORT"."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from scaffold.codex.catalog import EFFORTS, Catalog, find_family
from scaffold.hook.policy import GuardPolicy
from scaffold.hook.routing.phrases import NON_IMPERATIVE_OPENERS
from scaffold.system.errors import UsageError

_TRIGGERS = ("use only", "only use", "keep using")
_SENTENCE_END = r"[.!?;] |\n"
_PIN_PATTERN = (
    r"(?:^(?:[-*] )?|[,:] | and )(?:(?:please|now|ok|then|from now on|can you) ){0,2}"
    r"(?:use only|only use|keep using) (?P<model>[\w.-]{0,80}\w)"
    r"(?:(?P<slash> ?/ ?)(?P<any_effort>\w{1,20})"
    rf"|(?: at| with| on)? (?P<effort>{'|'.join(EFFORTS)})\b)?"
    r"(?: reasoning)?(?: effort)?(?: please)?"
)
_THREAD_SCOPE = (
    r" (?:(?:for|in) (?:the rest|(?:this|the) (?:whole )?(?:thread|session|conversation|chat))"
    r"|from (?:now|here)|going forward|until|for (?:now|everything))\b"
)
# Any other text after the effort makes it a statement about the code, or a choice for one turn.
_CLAUSE_END = r" ?(?:$|[,:.!?;(\u2013\u2014]|- )| (?:and|then)\b"


class ModelPin(NamedTuple):
    model: str
    effort: str
    family: str | None = None  # Set if the user named a family: any of its models is allowed.

    def allows_model(self, model: str, families: Mapping[str, str]) -> bool:
        is_of_family = self.family is not None and find_family(model, families) == self.family
        return model == self.model or is_of_family


def find_requested_pin(
    unquoted_text: str, families: Mapping[str, str], active_model: str | None, policy: GuardPolicy
) -> ModelPin | None:
    """Return the last pin in `unquoted_text`. Raise UsageError if incomplete or unavailable."""
    for match in reversed(list(_find_candidates(unquoted_text))):
        name, effort = match["model"], match["any_effort"] or match["effort"]
        following_text = match.string[match.end() : match.end() + 60]
        thread_scope = re.match(_THREAD_SCOPE, following_text)
        precedes_task = effort and following_text.startswith(" to ")
        if not (thread_scope or precedes_task or re.match(_CLAUSE_END, following_text)):
            continue
        catalog = policy.catalog
        is_known_model = name in families or name in families.values() or name in catalog
        is_pair = match["slash"] and effort in EFFORTS and name not in EFFORTS
        if not (is_known_model or is_pair or (thread_scope and name.startswith("gpt-"))):
            continue
        if not effort:
            raise UsageError(f'A pin needs a model and an effort, as in "Use only {name}/high".')
        pin = ModelPin(families.get(name, name), effort, name if name in families else None)
        if active_model and pin.allows_model(active_model, families):
            # A model that Codex is running is available, even if the catalog is older.
            catalog_entry = catalog.get(active_model) or catalog.get(pin.model)
            pin = pin._replace(model=active_model)
            if catalog_entry is None:
                return pin
            catalog = {active_model: catalog_entry}
        _check_availability(pin, catalog)
        return pin
    return None


def _find_candidates(unquoted_text: str) -> Iterator[re.Match[str]]:
    lines = (" ".join(line.split()) for line in unquoted_text.lower().splitlines())
    text = "\n".join(line for line in lines if any(trigger in line for trigger in _TRIGGERS))
    for sentence in re.split(_SENTENCE_END, text) if text else ():
        if sentence.partition(" ")[0] not in NON_IMPERATIVE_OPENERS:
            yield from re.finditer(_PIN_PATTERN, sentence)


def _check_availability(pin: ModelPin, catalog: Catalog) -> None:
    if pin.model not in catalog:
        raise UsageError(
            f"{pin.model} is not in the model catalog. Pin one of: {', '.join(catalog)}."
        )
    efforts = catalog[pin.model].efforts
    if pin.effort not in efforts:
        raise UsageError(
            f"{pin.model} has no {pin.effort} effort. Pin one of: {', '.join(efforts)}."
        )
