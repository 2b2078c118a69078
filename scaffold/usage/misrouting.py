"""Find child threads that ran on another model, or under another parent, than the setup intends."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from scaffold.codex import layout as layouts
from scaffold.codex.layout import ROLES, Layout
from scaffold.system.values import Value
from scaffold.usage import remedies
from scaffold.usage.collect import ThreadCollection
from scaffold.usage.threads import ThreadKind, UsageThread

WRONG_MODEL = "wrong-model"
_UNJUDGED = "unjudged"
_AUDIT_LINES_BY_CODE = {"no-role": "no_role", "nested-spawn": "nested"}


class Misrouting(Struct):
    code: str
    threads: int
    message: str
    remedy: str


class _RoleModel(Value, frozen=True):
    model: str | None
    modified_time: float  # The mtime of the role file.


def find_misrouting(collection: ThreadCollection) -> tuple[list[Misrouting], int]:
    """Return the findings, and the number of children that could not be judged.

    Such a child ran on another model than its role file names now, but the file may have differed.
    """
    finder = _ViolationFinder(collection)
    children: dict[tuple[str, str], list[UsageThread]] = defaultdict(list)
    for thread in collection.threads.values():
        if thread.kind is ThreadKind.CHILD and thread.buckets:
            directory = collection.get_directory(thread)  # None: the rules are on another machine.
            for violation in finder.find_violations(thread, directory) if directory else ():
                children[violation].append(thread)
    unjudged_count = len(children.pop((_UNJUDGED, ""), ()))
    return [
        Misrouting(code, len(threads), message, _format_remedy(code, threads, collection))
        for (code, message), threads in sorted(children.items(), key=lambda item: item[0])
    ], unjudged_count


def _format_remedy(code: str, threads: list[UsageThread], collection: ThreadCollection) -> str:
    if code != WRONG_MODEL:
        return remedies.format_remedy(_AUDIT_LINES_BY_CODE[code], threads, collection)
    return f"Run {collection.format_command('doctor', threads[-1])} to see which roles Codex loads."


class _ViolationFinder:
    def __init__(self, collection: ThreadCollection) -> None:
        self._collection = collection
        self._read_role_models = cache(_read_role_models)
        self._is_worker_model = cache(self._is_default_role_family)

    def find_violations(self, child: UsageThread, directory: str) -> Iterator[tuple[str, str]]:
        """Yield the code and the message of each violation by `child`."""
        parent = self._collection.threads.get(child.parent or "")
        models = {bucket.price_key.model for bucket in child.buckets}

        if parent and not child.role:
            model = parent.get_model_at(child.started)
            if model in models and not self._is_worker_model(model, directory):
                yield "no-role", f"a child with no role ran on its parent's model, {model}"

        role = self._read_role_models(directory).get(child.role) if child.role else None
        if role and role.model and (other_models := models - {role.model}):
            is_deleted = self._collection.locations[child.id].is_deleted
            if is_deleted or role.modified_time > child.started.timestamp():
                yield _UNJUDGED, ""
            else:
                for model in other_models:
                    yield (
                        WRONG_MODEL,
                        f"{child.role} ran on {model}, but its file names {role.model}",
                    )

        if parent and parent.kind is ThreadKind.CHILD and self._is_leaf(parent.role, directory):
            message = f"{child.label} was spawned by {parent.label}, which should not delegate"
            yield "nested-spawn", message

    def _is_leaf(self, role_name: str | None, directory: str) -> bool:
        setup = self._collection.installs.read_setup(directory)
        role = setup.roles.get(role_name or "") if setup else None
        return role_name is None or (role is not None and not role.delegates)

    def _is_default_role_family(self, model: str, directory: str) -> bool:
        """Return True if `model` is of the family that a spawn with no role should get."""
        from scaffold.codex import catalog
        from scaffold.setup import bundled

        setup = self._collection.installs.read_setup(directory)
        default_variant = str(bundled.get_default_answer("variant"))
        rules = setup or bundled.load_template_data().variants[default_variant]
        role = rules.roles.get(rules.default_role or "")
        if role is None or role.family is None:
            return False
        slug = setup.families.get(role.family, "") if setup else ""
        return catalog.find_family(model, {role.family: slug}) is not None


def _read_role_models(directory: str) -> dict[str, _RoleModel]:
    """Return each role's model. A project role overrides the user-level role of the same name."""
    from scaffold.codex import roles

    role_models = {}
    for layout in filter(
        None, (Layout.from_user_home(), layouts.find_project_containing(ROLES, directory))
    ):
        for role in roles.read_role_files(layout):
            role_models[role.name] = _RoleModel(
                role.model, os.path.getmtime(layout.get_absolute_path(role.path))
            )
    return role_models
