"""Declare the fields of Codex's responses that the checks read."""

from typing import Generic, TypeVar

from msgspec import Struct

from scaffold.system.files import Table

Item = TypeVar("Item")


class InitializeResponse(Struct, rename="camel"):
    user_agent: str  # As in "orchestrator/0.173.0 (Debian 12.0.0; x86_64)", with Codex's version.
    codex_home: str | None = None


class _ConfigLayerName(Struct):
    type: str


class _ConfigLayer(Struct, rename="camel"):
    name: _ConfigLayerName
    disabled_reason: str | None = None


class ConfigReadResponse(Struct):
    config: Table
    layers: list[_ConfigLayer]


class AdminRequirements(Struct, rename="camel"):
    allow_managed_hooks_only: bool | None = None
    feature_requirements: dict[str, bool] | None = None


class RequirementsResponse(Struct):
    requirements: AdminRequirements | None = None


class ListResponse(Struct, Generic[Item]):
    data: list[Item]


class _LoadedSkill(Struct):
    name: str
    path: str
    enabled: bool


class _SkillLoadFailure(Struct):
    path: str
    message: str


class SkillsListEntry(Struct):
    skills: list[_LoadedSkill]
    errors: list[_SkillLoadFailure]


class LoadedHook(Struct, rename="camel"):
    event_name: str  # As in "preToolUse".
    source_path: str
    enabled: bool
    trust_status: str
    command: str | None = None
    matcher: str | None = None


class HooksListEntry(Struct):
    hooks: list[LoadedHook]
    warnings: list[str] = []


class _ReasoningEffortOption(Struct, rename="camel"):
    reasoning_effort: str


class ModelListEntry(Struct, rename="camel"):
    model: str
    supported_reasoning_efforts: list[_ReasoningEffortOption]
    upgrade: str | None = None
    hidden: bool = False
    is_default: bool = False


class _PromptTool(Struct):
    """Describe a tool, or a namespace of tools."""

    name: str = ""
    parameters: Table = {}
    tools: list["_PromptTool"] = []


class _PromptText(Struct):
    text: str = ""


class PromptItem(Struct):
    content: list[_PromptText] = []
    tools: list[_PromptTool] = []
