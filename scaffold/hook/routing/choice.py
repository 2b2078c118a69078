"""Detect a tier or a model that the user requests for one turn: "Use FAMILY for this"."""

from collections.abc import Iterator

from scaffold.codex.catalog import EFFORTS, Profile, find_family
from scaffold.hook.policy import GuardPolicy
from scaffold.hook.routing.decision import TIERS, Route, RoutingDecision
from scaffold.hook.routing.phrases import TokenizedText, WordSpan
from scaffold.hook.routing.rules import RuleMatcher
from scaffold.hook.routing.settings import RoutingSettings

_TASK_PRONOUNS = ("this", "it", "that", "one")


def find_requested_route(
    matches: RuleMatcher, settings: RoutingSettings, active_model: str | None, policy: GuardPolicy
) -> RoutingDecision | None:
    """Return the decision for the highest tier that the user requests, or None."""
    choices = [
        *_find_model_choices(matches, settings, active_model, policy),
        *_find_tier_choices(matches, settings),
    ]
    highest_tier = max(choices, key=lambda choice: TIERS.index(choice.route), default=None)
    return highest_tier._replace(chosen=True) if highest_tier else None


def _find_tier_choices(
    matches: RuleMatcher, settings: RoutingSettings
) -> Iterator[RoutingDecision]:
    for tier in TIERS:
        if matches.find_spans(f"{tier}_tier"):
            yield RoutingDecision(
                tier, settings.profiles[tier], (f"you asked for the {tier} tier",)
            )


def _find_model_choices(
    matches: RuleMatcher, settings: RoutingSettings, active_model: str | None, policy: GuardPolicy
) -> Iterator[RoutingDecision]:
    for family, slug in settings.families.items():
        if family not in matches.text.words:
            continue
        parsed_choices = (
            _parse_effort(matches.text, span)
            for span in matches.find_family_spans("model_choice", family)
        )
        efforts = [effort for effort, end in parsed_choices if _refers_to_task(matches.text, end)]
        if not efforts:
            continue
        tier = _get_family_tier(family, matches, settings)
        reason = f"you asked for {family.title()}"
        is_configured = slug == settings.profiles[tier].model
        if active_model and find_family(active_model, settings.families) == family:
            slug = active_model
        elif not is_configured and slug not in policy.catalog:
            reason += ", which your catalog does not list"
            yield RoutingDecision(tier, settings.profiles[tier], (reason,))
            continue
        yield RoutingDecision(
            tier, Profile(slug, efforts[-1] or settings.profiles[tier].effort), (reason,)
        )


def _parse_effort(text: TokenizedText, choice: WordSpan) -> tuple[str | None, int]:
    """Return the effort that follows the span `choice`, if any, and the position after both."""
    following = text.words[choice.stop : choice.stop + 3]
    preposition_count = 1 if following[:1] in (["at"], ["on"], ["with"]) else 0
    effort, *rest = following[preposition_count:] or [""]
    if effort not in EFFORTS or text.ends_clause(choice.stop):
        return None, choice.stop
    has_noun = rest[:1] in (["effort"], ["reasoning"])
    return effort, choice.stop + preposition_count + (2 if has_noun else 1)


def _refers_to_task(text: TokenizedText, end: int) -> bool:
    """Return True if the model choice that ends at position `end` applies to the task.

    "Use FAMILY in the summariser" does not: it refers to the user's code.
    """
    first, second, *_ = [*text.words[end : end + 2], "", ""]
    has_task_pronoun = first in ("for", "on") and second in _TASK_PRONOUNS
    return text.ends_clause(end) or first in ("to", "here") or has_task_pronoun


def _get_family_tier(family: str, matches: RuleMatcher, settings: RoutingSettings) -> Route:
    for tier in TIERS:
        if find_family(settings.profiles[tier].model, settings.families) == family:
            return tier
    is_small = any(
        matches.text.format_span(span) == family for span in matches.find_spans("small_family")
    )
    return Route.ECONOMY if is_small else Route.DEEP
