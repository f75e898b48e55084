"""Holds a dashboard to the model that Grafana generates from its schema: grafana_check.py FILE"""
import enum
import json
import sys
import types
import typing
from collections.abc import Iterator
from typing import Any

from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.cog.runtime import UnknownDataquery, panelcfg_config
from grafana_foundation_sdk.models.dashboard import Dashboard, Panel


def fits(value: Any, hint: Any) -> bool:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, member) for member in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin is list:
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(fits(item, arguments[1]) for item in value.values())
    if issubclass(hint, enum.Enum):
        return value in [member.value for member in hint]
    if isinstance(value, dict) and hasattr(hint, "from_json"):
        # The loader leaves some parts as plain JSON.
        return not faults(value, hint)
    return isinstance(value, (int, float) if hint is float else hint)


def mistyped(value: Any) -> Iterator[str]:
    """The model's loader takes any value for a field, so each is compared with the field's declared type."""
    if isinstance(value, list):
        for item in value:
            yield from mistyped(item)
    elif isinstance(value, UnknownDataquery) or (isinstance(value, Panel) and not panelcfg_config(value.type_val)):
        yield f"unknown kind of {type(value).__name__}"
    elif hasattr(value, "to_json"):
        for name, hint in typing.get_type_hints(type(value)).items():
            field = getattr(value, name)
            if not fits(field, hint):
                yield f"{type(value).__name__}.{name} cannot be {field!r}"
            yield from mistyped(field)


def lost(written: Any, kept: Any, path: str) -> Iterator[str]:
    """The loader drops a key that the schema does not have."""
    if isinstance(written, dict) and isinstance(kept, dict):
        for key, value in written.items():
            yield from lost(value, kept.get(key), f"{path}.{key}")
    elif isinstance(written, list) and isinstance(kept, list):
        for index, (value, other) in enumerate(zip(written, kept, strict=True)):
            yield from lost(value, other, f"{path}[{index}]")
    elif written != kept:
        yield f"{path} is not in the schema"


def faults(written: Any, kind: Any) -> list[str]:
    model = kind.from_json(written)
    return [*mistyped(model), *lost(written, json.loads(JSONEncoder().encode(model)), kind.__name__)]


def main(path: str) -> None:
    register_default_plugins()
    with open(path, encoding="utf-8") as file:
        sys.exit("\n".join(faults(json.load(file), Dashboard)) or None)


main(sys.argv[1])
