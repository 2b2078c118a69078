"""Configure Codex for other providers and catalogs. Every provider points at the mock API."""

import json
import subprocess
from functools import cache

from tests.support.environment import CODEX_BIN

# With these, Codex needs no AWS account, and does not look for credentials on the network.
BEDROCK_VARIABLES = {"AWS_BEARER_TOKEN_BEDROCK": "made-up", "AWS_EC2_METADATA_DISABLED": "true"}
# For each provider: the user's model, and a pattern for the slugs that the service accepts.
PROVIDERS = {
    "mock": ("gpt-6.2-astra", r"gpt-.*|house-.*"),
    "amazon-bedrock": ("openai.gpt-6.2-astra", r"openai\.gpt-.*"),
    "azure": ("gpt-6.2-astra", r"gpt-6\.2-astra"),
    "gateway": ("openai/gpt-6.2-astra", r"openai/gpt-.*"),
}


def configure_providers(test_env, first="", last=""):
    """Write a user config that defines every provider. `first` must select one."""
    test_env.variables |= BEDROCK_VARIABLES
    url = f'base_url = "http://127.0.0.1:{test_env.api.server_port}/v1"\n'
    definitions = f'[model_providers.amazon-bedrock]\n{url}aws.region = "us-east-1"\n'
    for name in ("azure", "gateway"):
        definitions += f'[model_providers.{name}]\nname = "{name}"\n{url}'
    test_env.configure_codex(last=definitions + last)
    text = test_env.user_config.read_text().replace('model_provider = "mock"\n', "")
    test_env.user_config.write_text(first + text)


def format_provider_settings(provider):
    return f'model_provider = "{provider}"\nmodel = "{PROVIDERS[provider][0]}"\n'


@cache
def _read_bundled_model():
    command = [CODEX_BIN / "codex", "debug", "models", "--bundled"]
    output = subprocess.run(command, env={"CODEX_HOME": "/dev/null"}, capture_output=True).stdout
    return next(model for model in json.loads(output)["models"] if model["slug"] == "gpt-6.2-sol")


def write_catalog(path, *slugs, **fields):
    """Write a catalog that Codex accepts, with `slugs` and the top-level `fields`."""
    models = [_read_bundled_model() | {"slug": slug} for slug in slugs]
    path.write_text(json.dumps({"models": models, **fields}))
    return path
