"""Check every model and effort that the setup uses against Codex's catalog."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from scaffold.codex import catalog, config, providers
from scaffold.codex.catalog import Catalog
from scaffold.codex.effective_config import READ_ERRORS
from scaffold.codex.layout import CONFIG, ROUTING
from scaffold.codex.user_catalog import get_catalog
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.config_layers import CheckedScope
from scaffold.doctor.finding import Finding, FindingCode, Severity, create_note
from scaffold.formats import keys
from scaffold.install.report import agent_models, model_advice, notices
from scaffold.install.report.effective_setup import EffectiveAgent, EffectiveSetup, ModelOrigin
from scaffold.install.report.model_advice import ModelIssue
from scaffold.setup import bundled
from scaffold.system import files, paths

_CODES_BY_ISSUE = {
    ModelIssue.RETIRED: FindingCode.MODEL_MISSING,
    ModelIssue.TOO_NEW: FindingCode.MODEL_MISSING,
    ModelIssue.UNKNOWN: FindingCode.MODEL_CUSTOM,
    ModelIssue.SUPERSEDED: FindingCode.MODEL_SUPERSEDED,
    ModelIssue.OLDER_THAN_DEFAULT: FindingCode.MODEL_OVERTAKEN,
}


class _ModelEffortPair(NamedTuple):
    """Pair a model with the effort that it runs at, as configured in `file`."""

    file: str
    model: str | None
    effort: str | None


def check_models(context: CheckContext) -> Iterator[Finding]:
    user_catalog = _load_catalog(context, context.scope_loader.default_scope)
    bundled_catalog = bundled.get_catalog()
    effective_setup = _add_classifier_tier(context)
    for advice in model_advice.generate_advice(
        context.layout, context.installed, effective_setup, user_catalog, context.config
    ):
        unprefixed_slug = catalog.strip_namespace(advice.agent.model or "")
        is_provider_slug = unprefixed_slug != advice.agent.model
        if context.files_only and is_provider_slug and unprefixed_slug in bundled_catalog:
            continue  # Only the user's config names the provider, such as Bedrock.
        code = _CODES_BY_ISSUE[advice.issue]
        severity = Severity.ERROR if code is FindingCode.MODEL_MISSING else Severity.NOTE
        file = context.format_path(advice.agent.file or CONFIG)
        yield Finding(code, file, advice.cause, advice.fix, severity)
    yield from _check_spawn_models(context)
    yield from _check_efforts(context, user_catalog or bundled_catalog)
    yield from _check_parent(context)


def _load_catalog(context: CheckContext, scope: CheckedScope) -> Catalog | None:
    """Return the catalog that Codex uses in `scope`, or None if it is unknown."""
    has_probed_catalog = all(
        scope.config.get_value(key) == context.config.get_value(key)
        for key in (config.PROVIDER, config.CATALOG_PATH)
    )
    if context.probe_result:
        return context.probe_result.catalog if has_probed_catalog else get_catalog(scope.config)
    if not context.files_only:  # Codex is missing, or did not answer.
        with suppress(*READ_ERRORS):  # Codex reports an unreadable catalog when it fails to start.
            return catalog.load_effective_catalog({}, scope.config) or None
        return None
    catalog_path = scope.config.get_path(config.CATALOG_PATH)
    if catalog_path and paths.is_inside(catalog_path, context.layout.root):
        return catalog.parse_catalog(
            context.read_text(paths.make_relative(catalog_path, context.layout.root))
        )
    return None


def _read_routing_config(context: CheckContext) -> files.Table:
    return context.read_toml(ROUTING) if ROUTING in context.installed.files else {}


def _add_classifier_tier(context: CheckContext) -> EffectiveSetup:
    """Return the effective setup, with the hook's classifier as an additional tier."""
    effective_setup, settings = (
        context.effective_setup,
        files.get_subtable(_read_routing_config(context), "classifier"),
    )
    if not settings.get("enabled"):
        return effective_setup
    model, effort = (
        config.get_string(settings, ("model",)),
        config.get_string(settings, ("effort",)),
    )
    if any(tier.model == model for tier in effective_setup.tiers):  # That tier's advice covers it.
        return effective_setup
    classifier = EffectiveAgent(
        "classifier", model, effort, ROUTING, ModelOrigin(effective_setup.level.value)
    )
    return replace(effective_setup, tiers=[*effective_setup.tiers, classifier])


def _check_spawn_models(context: CheckContext) -> Iterator[Finding]:
    """Report each file whose spawn model is unlisted, for the first scope in which it is."""
    findings_by_file: dict[str, Finding] = {}
    for scope in (context.scope_loader.default_scope, *context.other_scopes):
        for finding in _check_spawn_model(context, scope):
            findings_by_file.setdefault(finding.file, finding)
    yield from findings_by_file.values()


def _check_spawn_model(context: CheckContext, scope: CheckedScope) -> Iterator[Finding]:
    slug, setup = scope.config.get_string(config.SPAWN_MODEL), context.installed.setup
    origin = scope.config.get_origin(config.SPAWN_MODEL)
    if slug is None or origin is None or not setup.roles:
        return
    user_catalog = _load_catalog(context, scope)
    effective_catalog = user_catalog or bundled.get_catalog()
    family = catalog.find_family(slug, setup.template_families)
    is_too_new = catalog.is_newer_than_catalog(effective_catalog, slug, family)
    # Without the user's catalog, a newer model or one from another catalog may be valid.
    is_inconclusive = user_catalog is None and (
        is_too_new
        or providers.has_own_catalog(scope.config)
        or catalog.strip_namespace(slug) in effective_catalog
    )
    if slug in effective_catalog or is_inconclusive:
        return

    key, file = (
        keys.format_key(config.SPAWN_MODEL),
        context.scope_loader.format_location(origin.path),
    )
    default_role = setup.roles.get(setup.default_role or "")
    replacement = catalog.find_newest_model(family or "", effective_catalog)
    if replacement is None and default_role:
        replacement = catalog.find_newest_model(default_role.family or "", effective_catalog)
    is_managed = file == context.format_path(CONFIG) and not agent_models.is_user_setting(
        context.layout, config.SPAWN_MODEL
    )
    if is_managed and scope.qualifier:  # A replacement would break the default scope.
        fix = f"Run {context.layout.format_command('upgrade')}, or delete it."
    elif is_managed and replacement:
        answer_name = agent_models.get_model_answer_key(context.installed, setup.default_role or "")
        fix = (
            f"Run {context.layout.format_command(f'upgrade --model {answer_name}={replacement}')}."
        )
    else:
        fix = f'Set it to "{replacement}", or delete it.' if replacement else "Delete it."
    cause = (
        f"`{key}` is {slug}, which Codex does not list{scope.qualifier}. "
        "Every spawn fails, whatever its role."
    )
    fix = model_advice.prepend_update_hint(fix) if is_too_new else fix
    yield Finding(FindingCode.SPAWN_MODEL_MISSING, file, cause, fix)


def _check_efforts(context: CheckContext, effective_catalog: Catalog) -> Iterator[Finding]:
    for file, model, effort in _iter_model_effort_pairs(context):
        is_in_catalog = model is not None and model in effective_catalog
        efforts = effective_catalog[str(model)].efforts if is_in_catalog else catalog.EFFORTS
        if effort and effort not in efforts:
            cause = f"{model if is_in_catalog else 'Codex'} has no {effort} effort."
            fix = f"Set the effort to one of: {', '.join(efforts)}."
            yield Finding(FindingCode.EFFORT_UNSUPPORTED, file, cause, fix)


def _iter_model_effort_pairs(context: CheckContext) -> Iterator[_ModelEffortPair]:
    effective_setup = context.effective_setup
    parent_effort = context.config.get_string(config.EFFORT)
    if effective_setup.parent and (parent_model := context.config.get_string(config.MODEL)):
        yield _ModelEffortPair(
            context.find_setting_source(config.EFFORT), parent_model, parent_effort
        )

    spawn_model = context.config.get_string(config.SPAWN_MODEL)
    spawn_effort = context.config.get_string(config.SPAWN_EFFORT)
    if effective_setup.roles and spawn_effort:
        yield _ModelEffortPair(
            context.find_setting_source(config.SPAWN_EFFORT), spawn_model, spawn_effort
        )
    for role in effective_setup.roles:
        if (
            role.file
            and role.origin is ModelOrigin(effective_setup.level.value)
            and (role.model or role.effort)
        ):
            model = role.model or spawn_model
            yield _ModelEffortPair(
                context.format_path(role.file), model, role.effort or spawn_effort or parent_effort
            )

    # A tier may have several efforts, such as `effort_after_failure`.
    routing = _read_routing_config(context)
    tiers = files.get_subtable(routing, "tiers")
    tables = [
        files.get_subtable(routing, "classifier"),
        *(files.get_subtable(tiers, tier_name) for tier_name in tiers),
    ]
    for table in tables:
        for key in (key for key in table if key.startswith("effort")):
            model, effort = config.get_string(table, ("model",)), config.get_string(table, (key,))
            yield _ModelEffortPair(context.format_path(ROUTING), model, effort)
    for tier in effective_setup.tiers:
        yield _ModelEffortPair(context.format_path(tier.file or CONFIG), tier.model, tier.effort)


def _check_parent(context: CheckContext) -> Iterator[Finding]:
    effective_setup, setup, model = (
        context.effective_setup,
        context.installed.setup,
        context.parent_model,
    )
    if effective_setup.parent is None or model is None:
        return
    # The guard tells the parent which model it is, and the rules may cover that one too.
    if effective_setup.guard and catalog.find_family(model, setup.families) in setup.parents:
        return
    actual = replace(effective_setup, parent=replace(effective_setup.parent, model=model))
    mismatch = notices.describe_parent_mismatch(context.layout, context.installed, actual)
    if mismatch is None:
        return
    cause, fix = mismatch
    is_default = context.config.get_string(config.MODEL) is None
    cause = f"Codex will run {model} as the parent{', by default' if is_default else ''}. {cause}"
    assumed = setup.assumed_parent
    has_pin = setup.pins_parent or config.get_string(context.read_toml(CONFIG), config.MODEL)
    if assumed and assumed.effort and not has_pin:  # A parent with no effort is never pinned.
        pin_command = context.layout.format_command(f"upgrade --parent {setup.parent}")
        fix += f" Or have Codex run {assumed.model}, with {pin_command}."
    yield create_note(
        FindingCode.PARENT_DIFFERS, context.find_setting_source(config.MODEL), cause, fix
    )
