"""Plan the stub file of each role added in the short form. It follows the answers until edited."""

from scaffold.codex.layout import get_role_path
from scaffold.codex.roles import RoleFile
from scaffold.formats import documents
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.setup.answers import DEFAULT
from scaffold.setup.model import Role
from scaffold.system.errors import ConfigError, UsageError


def plan_role_stubs(builder: PlanBuilder) -> None:
    if builder.target is None:
        return
    role_stubs = builder.target.role_stubs
    unmanaged_roles = {role.name: role for role in builder.local.unmanaged_roles}
    personal_roles = {role.name: role for role in builder.local.personal_roles}
    for name, role in builder.target.setup.roles.items():
        path = get_role_path(name)
        if path not in role_stubs:
            continue
        if base_stub := find_unedited_stub(builder, path):
            builder.texts[path] = documents.merge_document(
                path,
                base_stub,
                builder.texts[path] or "",
                role_stubs[path],
                builder.get_merge_result(path),
            )
            continue
        # The planner of managed files deletes the file of a role that was given in full before.
        if name in unmanaged_roles and builder.texts[unmanaged_roles[name].path] is not None:
            _check_requested_profile(builder, role, unmanaged_roles[name])
            continue
        is_new = name not in builder.state.stubbed_roles
        display_path = builder.layout.get_display_path(path)
        if builder.texts[path] is not None:
            problem = f"{display_path} does not define a role named {name}."
            remedy = f'Give it `name = "{name}"`, and check that it is valid TOML.'
            if is_new:
                raise ConfigError(f"{problem} {remedy}")
            builder.errors.append(f"{problem} {remedy}")
        elif name in personal_roles:
            _check_requested_profile(builder, role, personal_roles[name])
            if is_new:
                builder.notes.append(
                    f"{name} is a role in your own Codex directory, which teammates lack. "
                    f"To share it, copy its file to {display_path}."
                )
        elif is_new or builder.request.restore:
            builder.texts[path] = role_stubs[path]
            builder.get_merge_result(path).add_note(
                "a stub, yours once you edit it: write its instructions"
            )
        else:
            restore_command = builder.layout.format_command("sync --restore")
            drop_command = builder.layout.format_command(f"upgrade --drop-role {name}")
            builder.get_merge_result(path).add_note(
                f"no file defines {name}; run {restore_command} or {drop_command}"
            )


def find_unedited_stub(builder: PlanBuilder, path: str) -> str | None:
    """Return the stub that was last rendered for `path`, if the local file still matches it."""
    base, local = builder.installed.base, builder.local.texts.get(path)
    stub = base.role_stubs.get(path) if base else None
    if stub is None or local is None or not documents.is_valid_document(path, local):
        return None
    return None if documents.is_edited(path, stub, local) else stub


def _check_requested_profile(builder: PlanBuilder, role: Role, role_file: RoleFile) -> None:
    """Raise UsageError if this run requests a model or an effort that `role_file` overrides."""
    for question, key, expected, actual in (
        ("models", "model", role.model, role_file.model),
        ("efforts", "model_reasoning_effort", role.effort, role_file.effort),
    ):
        answer = builder.request.overrides.get_mapping(question).get(role_file.name, DEFAULT)
        if answer != DEFAULT and actual != expected:
            raise UsageError(
                f"{role_file.name} does not get {expected}, because its file is yours. "
                f'Set `{key} = "{expected}"` in {role_file.path}, and leave out that answer.'
            )
