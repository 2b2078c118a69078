from typing import TYPE_CHECKING

import click

from scaffold.cli import options

if TYPE_CHECKING:
    from scaffold.hook.routing.decision import RoutingDecision
    from scaffold.hook.routing.router import Router


@click.command()
@click.argument("prompt")
@click.option(
    "--after",
    type=click.Choice(["economy", "standard", "deep"]),
    help="Route it as a follow-up, in a thread whose last route was this one.",
)
@options.json_option
def route(prompt: str, after: str | None, as_json: bool) -> None:
    """Show how the routing rules decide a prompt.

    PROMPT may be - for standard input. This works offline and asks no classifier. It uses this
    project's settings, else your own install's, else the defaults.

    \b
    Examples:
      orchestrator route "Fix the SQL injection in the search form"
      orchestrator route --after deep "yes, go ahead"
    """
    import sys

    from scaffold.cli import terminal
    from scaffold.hook.routing import turn
    from scaffold.hook.routing.decision import Route
    from scaffold.system import files
    from scaffold.system.errors import ConfigError

    if prompt == "-":
        prompt = files.decode_text(sys.stdin.buffer.read(files.MAX_BYTES + 1) if sys.stdin else b"")
    router = _build_router(after)
    routing_result = router.route_prompt(prompt)
    decision = routing_result.decision
    if routing_result.pin_error:
        if decision.route is not Route.DEEP:
            raise ConfigError(routing_result.pin_error)
        decision = decision.add_reason(routing_result.pin_error)
    if decision.needs_classifier and not router.settings.classifier_enabled:
        decision = turn.plan_without_classifier(router, decision, turn.CLASSIFIER_OFF).decision
        decision = decision._replace(needs_classifier=False)

    if not as_json:
        terminal.print_line(_format_decision(decision))
        return
    model, effort = decision.profile or (None, None)
    terminal.print_json(
        {
            "route": decision.route,
            "model": model,
            "effort": effort,
            "reasons": decision.reasons,
            "classifier": decision.needs_classifier,
            "fallback": Route.DEEP if decision.falls_back_to_deep else decision.route,
        }
    )


def _build_router(after: str | None) -> "Router":
    from scaffold.codex import layout as layouts
    from scaffold.codex.layout import GUARD, ROUTING
    from scaffold.hook.policy import GuardPolicy
    from scaffold.hook.routing import settings as routing_settings
    from scaffold.hook.routing.decision import Route, RoutingDecision
    from scaffold.hook.routing.router import Router
    from scaffold.system import debug, files

    if layout := layouts.find_effective_layout(".", ROUTING):
        settings = routing_settings.read_settings(layout)
        debug.log_debug("read config: %s", layout.get_absolute_path(GUARD))
        policy = GuardPolicy(files.read_text(layout.get_absolute_path(GUARD)) or "{}")
    else:
        from scaffold.setup import installed

        rendered_files = installed.find_template_by_file(ROUTING, ".").files
        settings, policy = (
            routing_settings.RoutingSettings(rendered_files[ROUTING]),
            GuardPolicy(rendered_files[GUARD]),
        )
    previous_decision = (
        RoutingDecision(Route(after), settings.profiles[Route(after)]) if after else None
    )
    return Router(settings, policy, last_decision=previous_decision)


def _format_decision(decision: "RoutingDecision") -> str:
    profile = f": {' '.join(decision.profile)}" if decision.profile else ""
    lines = [click.style(decision.route, bold=True) + profile, *decision.reasons]
    if decision.falls_back_to_deep:
        lines.append("In Codex, the classifier decides. If it fails, the route is deep.")
    elif decision.needs_classifier and decision.floor:
        lines.append("In Codex, the classifier plans the work. It cannot lower this route.")
    elif decision.needs_classifier:
        lines.append("In Codex, the classifier decides. If it fails, the parent does the work.")
    return "\n  ".join(lines)
