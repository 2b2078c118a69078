"""Score the routing rules, without the classifier, on the prompts in tests/data/prompts.

`python -m benchmarks.accuracy` prints counts only. Do not read the held-out prompts to tune a rule.
Pass paths to score other files. Each line has `prompt`, the expected `route`, whether it is
`sensitive` and, for a follow-up, the `route` and `sensitive` of the work that it comes `after`.
"""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from scaffold.codex.layout import GUARD, ROUTING
from scaffold.hook.policy import GuardPolicy
from scaffold.hook.routing.decision import Route, RoutingDecision
from scaffold.hook.routing.router import Router
from scaffold.hook.routing.settings import RoutingSettings
from scaffold.setup import bundled

PROMPTS = Path(__file__).parents[1] / "tests" / "data" / "prompts"


@dataclass
class AccuracyScore:
    total: int = 0
    sensitive: int = 0
    decided_count: int = 0  # Prompts whose route does not depend on the classifier.
    # Both lists contain only prompts that `decided_count` includes.
    misrouted: list[str] = field(default_factory=list)
    sensitive_below_deep: list[str] = field(default_factory=list)

    def __str__(self):
        return (
            f"decided {self.decided_count} of {self.total} "
            f"({self.decided_count / self.total:.1%}), "
            f"misrouted {len(self.misrouted)} "
            f"({len(self.misrouted) / max(self.decided_count, 1):.1%}), "
            f"sensitive below deep {len(self.sensitive_below_deep)} of {self.sensitive}"
        )


def score_prompts(path):
    files = bundled.render_template({"variant": "routed"}).files
    settings, policy = RoutingSettings(files[ROUTING]), GuardPolicy(files[GUARD])
    result = AccuracyScore()
    for case in map(json.loads, path.read_text("utf-8").splitlines()):
        previous_decision = None
        if after := case.get("after"):
            route = Route(after["route"])
            previous_decision = RoutingDecision(
                route, settings.profiles.get(route), sensitive=after["sensitive"]
            )
        decision = (
            Router(settings, policy, last_decision=previous_decision)
            .route_prompt(case["prompt"])
            .decision
        )
        result.total += 1
        result.sensitive += case["sensitive"]
        if decision.needs_classifier and not decision.floor:
            continue
        result.decided_count += 1
        if decision.route != case["route"]:
            result.misrouted.append(case["prompt"])
        if case["sensitive"] and decision.route is not Route.DEEP:
            result.sensitive_below_deep.append(case["prompt"])
    return result


if __name__ == "__main__":
    for path in [*map(Path, sys.argv[1:])] or sorted(PROMPTS.glob("*.jsonl")):
        print(f"{path.stem:20} {score_prompts(path)}")
