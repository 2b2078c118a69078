"""Apply the rules to a prompt: first the pin, then the route. Used by the hook and `route`."""

from typing import NamedTuple

from scaffold.codex.catalog import Profile
from scaffold.hook.policy import GuardPolicy
from scaffold.hook.routing import choice, pin
from scaffold.hook.routing.decision import Route, RoutingDecision
from scaffold.hook.routing.pin import ModelPin
from scaffold.hook.routing.request import ParsedPrompt
from scaffold.hook.routing.settings import RoutingSettings
from scaffold.hook.routing.signals import RequestSignals
from scaffold.system.errors import ConfigError, FileSystemError, ParseError, UsageError
from scaffold.system.files import MAX_BYTES

NO_RULE_REASON = "no rule decides the tier"


class RoutingResult(NamedTuple):
    request: ParsedPrompt
    decision: RoutingDecision
    pin: ModelPin | None  # Applies to this prompt and later ones.
    pin_error: str | None  # Why the requested pin was not set.


class Router:
    """Route the prompts of one thread. A continuation reuses `last_decision`."""

    def __init__(
        self,
        settings: RoutingSettings,
        policy: GuardPolicy,
        active_model: str | None = None,
        last_decision: RoutingDecision | None = None,
    ) -> None:
        self.settings, self.policy = settings, policy
        self.active_model, self.last_decision = active_model, last_decision

    def route_prompt(self, prompt: str, active_pin: ModelPin | None = None) -> RoutingResult:
        if len(prompt.encode("utf-8", "replace")) > MAX_BYTES:
            raise UsageError("The prompt is over the limit of 16 MiB. Shorten it.")
        request = ParsedPrompt(prompt)
        signals = RequestSignals(request, self.settings.rule_overrides)
        reasons: tuple[str, ...] = ()
        if signals.matches.find_spans("clear_pin"):
            active_pin, reasons = None, ("the model pin is cleared",)
        pin_error = None
        try:
            families = self.settings.families
            requested_pin = pin.find_requested_pin(
                request.unquoted_text, families, self.active_model, self.policy
            )
            active_pin = requested_pin or active_pin
        except (UsageError, ConfigError, FileSystemError, ParseError) as error:
            # The pin is invalid, or the model catalog that validates it cannot be read.
            pin_error = f"The pin was not set. {error}"

        if active_pin:
            profile = Profile(active_pin.model, active_pin.effort)
            decision = RoutingDecision(
                Route.PARENT, profile, ("a pin holds the thread to this model",)
            )
        elif pin_error:
            decision = self._decide_after_pin_error(signals)
        else:
            decision = self._decide_route(request, signals)
        decision = decision._replace(reasons=(*reasons, *decision.reasons))
        return RoutingResult(request, decision, active_pin, pin_error)

    def continue_last_route(self) -> RoutingDecision:
        if self.last_decision is None:
            return RoutingDecision(
                Route.PASSTHROUGH, reasons=("a continuation, with no route to keep",)
            )
        return RoutingDecision(
            self.last_decision.route,
            self.last_decision.profile if self.last_decision.route is not Route.PARENT else None,
            ("a continuation keeps the thread's last route",),
            chosen=self.last_decision.chosen and self.last_decision.route is Route.PARENT,
            floor=self.last_decision.route is Route.DEEP,
            sensitive=self.last_decision.sensitive,
            continues=True,
        )

    def _decide_after_pin_error(self, signals: RequestSignals) -> RoutingDecision:
        """Route to the parent, not to a substitute for the requested model, unless deep applies."""
        if not signals.matches.find_spans("no_delegation"):
            if floor := self._find_floor(signals):
                return floor._replace(work=signals.classify_work())
            if sensitive_reason := signals.find_sensitive_mention():
                deep_profile = self.settings.profiles[Route.DEEP]
                return RoutingDecision(
                    Route.DEEP, deep_profile, (sensitive_reason,), work=signals.classify_work()
                )
        return RoutingDecision(Route.PARENT, reasons=("the pin was not set",))

    def _decide_route(self, request: ParsedPrompt, signals: RequestSignals) -> RoutingDecision:
        matches = signals.matches
        if matches.find_spans("no_delegation"):
            return RoutingDecision(
                Route.PARENT, reasons=("you asked not to delegate",), chosen=True
            )
        chosen = choice.find_requested_route(matches, self.settings, self.active_model, self.policy)
        floor = self._find_floor(signals)
        if floor:
            decision = self._apply_floor(floor, chosen)._replace(work=signals.classify_work())
        elif chosen:
            decision = chosen._replace(work=signals.classify_work())
            if chosen.route is not Route.DEEP:
                decision = self._require_classifier(decision, signals)
        else:
            decision = self._route_conversation(signals) or self._route_task(signals)

        if matches.find_spans("no_changes"):
            decision = decision._replace(read_only=True, work=signals.classify_work())
        if matches.find_spans("single_agent"):
            return self._limit_to_single_agent(decision)
        is_long = len(request.text.encode("utf-8", "replace")) >= self.settings.min_bytes
        if is_long and decision.profile and not decision.chosen:
            return decision._replace(needs_classifier=True)
        return decision

    def _find_floor(self, signals: RequestSignals) -> RoutingDecision | None:
        """Return a deep decision that the classifier may not lower, if `signals` require one."""
        matches, settings = signals.matches, self.settings
        sensitive_work = signals.find_sensitive_work()
        descriptions = {
            "retry": "an earlier attempt failed",
            "depth": "you asked for depth",
            "more_reasoning": "you asked for more reasoning",
        }
        reasons = [sensitive_work] if sensitive_work else []
        reasons += [
            matches.format_reason(descriptions[rule], matches.find_spans(rule))
            for rule in descriptions
            if matches.find_spans(rule)
        ]
        follows_deep_route = (
            self.last_decision is not None and self.last_decision.route is Route.DEEP
        )
        if not reasons:
            return (
                self.continue_last_route()
                if follows_deep_route and signals.starts_with_approval()
                else None
            )

        model, effort = settings.profiles[Route.DEEP]
        if matches.find_spans("more_reasoning"):
            effort = settings.effort_on_request
        elif matches.find_spans("retry"):
            effort = settings.effort_after_failure
        inherits_sensitivity = (
            self.last_decision is not None
            and self.last_decision.sensitive
            and not signals.is_self_contained()
        )
        return RoutingDecision(
            Route.DEEP,
            Profile(model, effort),
            tuple(reasons),
            floor=True,
            sensitive=bool(sensitive_work) or inherits_sensitivity,
        )

    def _route_conversation(self, signals: RequestSignals) -> RoutingDecision | None:
        matches = signals.matches
        if not signals.matches_only("go_on", "assent", "chat", "clear_pin"):
            return None
        if matches.find_spans("go_on") or not matches.find_spans("chat", "clear_pin"):
            return self.continue_last_route()
        return RoutingDecision(Route.PASSTHROUGH, reasons=("conversation",))

    def _route_task(self, signals: RequestSignals) -> RoutingDecision:
        profiles = self.settings.profiles
        default_decision = RoutingDecision(
            Route.STANDARD,
            profiles[Route.STANDARD],
            (NO_RULE_REASON,),
            work=signals.classify_work(),
            needs_classifier=True,
        )
        default_decision = self._require_classifier(default_decision, signals)
        if not default_decision.falls_back_to_deep and (simple_work := signals.find_simple_work()):
            work, reason = simple_work
            return RoutingDecision(Route.ECONOMY, profiles[Route.ECONOMY], (reason,), work=work)
        return default_decision

    def _require_classifier(
        self, decision: RoutingDecision, signals: RequestSignals
    ) -> RoutingDecision:
        """Require the classifier if the request may be sensitive or may continue deep work.

        Only the classifier may route such a request below deep.
        """
        reason = signals.find_sensitive_mention()
        if not reason and self.last_decision and self.last_decision.route is Route.DEEP:
            last_route_applies = self.last_decision.sensitive or not decision.chosen
            if last_route_applies and not signals.is_self_contained():
                reason = "it may continue deep work"
        if not reason:
            return decision
        return decision.add_reason(reason)._replace(needs_classifier=True, falls_back_to_deep=True)

    def _limit_to_single_agent(self, decision: RoutingDecision) -> RoutingDecision:
        if decision.profile is None:
            standard_profile = self.settings.profiles[Route.STANDARD]
            decision = decision._replace(route=Route.STANDARD, profile=standard_profile)
        return decision.add_reason("you asked for one agent")._replace(
            single_agent=True, needs_classifier=decision.falls_back_to_deep
        )

    def _apply_floor(
        self, floor: RoutingDecision, chosen: RoutingDecision | None
    ) -> RoutingDecision:
        """Return `floor`, which overrides a lower `chosen` tier. Keep a chosen deep-tier model."""
        if chosen is None:
            return floor
        if chosen.route is not Route.DEEP:
            return floor.add_reason(f"{chosen.reasons[0]}, but a floor comes first")
        is_default_profile = chosen.profile == self.settings.profiles[Route.DEEP]
        profile = floor.profile if is_default_profile else chosen.profile
        return floor.add_reason(chosen.reasons[0])._replace(profile=profile)
