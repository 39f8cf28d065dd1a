"""Settings are dataclasses: one declaration serves the config, the estimators and the docs."""

from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self, cast, get_args, get_type_hints

from annotated_types import Ge, Gt, Le, Lt

from phonotrace.errors import InputError, suggest

Auto = Literal["auto"]
Count = Annotated[int, Ge(1), Le(1_000_000)]
Seed = Annotated[int, Ge(0), Lt(2**32)]
Positive = Annotated[float, Gt(0), Le(1e6)]
NotNegative = Annotated[float, Ge(0), Le(1e6)]
Share = Annotated[float, Ge(0), Lt(1)]


def setting(default: Any, description: str) -> Any:
    """A field with the description that the config reference shows."""
    return field(default=default, metadata={"description": description})


def required(description: str) -> Any:
    return setting(MISSING, description)


@dataclass(kw_only=True, eq=False)
class Settings:
    __pydantic_config__: ClassVar[Any] = {
        "extra": "forbid",
        "allow_inf_nan": False,
        "coerce_numbers_to_str": True,
    }

    @classmethod
    def parse(cls, values: Any, where: str = "") -> Self:
        """Validate and convert `values`; errors are named by their dotted key under `where`."""
        from pydantic import ValidationError

        try:
            parsed: Self = _adapter(cast(type, cls)).validate_python(values)
        except ValidationError as error:
            raise InputError(_describe(cls, error.errors(), where)) from None
        return parsed

    def as_dict(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {key: _plain(value) for key, value in values.items()}


def changed(settings: Any) -> dict[str, Any]:
    """The settings that differ from their defaults."""
    return {
        each.name: getattr(settings, each.name)
        for each in fields(settings)
        if _plain(getattr(settings, each.name)) != _plain(_default(each))
    }


def _default(declared: Field[Any]) -> Any:
    return declared.default if declared.default_factory is MISSING else declared.default_factory()


def in_brief(value: Any) -> Any:
    """A setting's value as a config would give it, without the defaults of nested settings."""
    if isinstance(value, Settings):
        return {key: in_brief(inner) for key, inner in changed(value).items()}
    if isinstance(value, tuple):
        return [in_brief(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def value_text(value: Any) -> str:
    """A value from `in_brief` as part of a run's name, such as `audio+articulators`."""
    if isinstance(value, dict):
        if "format" in value and "name" in value:  # a corpus that the user has named
            return str(value["name"])
        return ",".join(f"{key}:{value_text(value[key])}" for key in sorted(value)) or "default"
    if isinstance(value, list):
        return "+".join(map(value_text, value)) or "none"
    return "none" if value is None else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return value.as_dict() if isinstance(value, Settings) else value


@cache
def _adapter(cls: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(cls)


@cache
def field_types(cls: type) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {each.name: hints[each.name] for each in fields(cls)}


def nested_settings(hint: Any) -> type | None:
    """The settings class inside a type such as `Train | None` or `list[Level]`."""
    if isinstance(hint, type) and is_dataclass(hint):
        return hint
    return next(filter(None, map(nested_settings, get_args(hint))), None)


def _describe(cls: type, errors: list[Any], where: str) -> str:
    reasons: dict[str, list[str]] = {}
    for error in errors:
        owner: type | None = cls
        keys, reason = [where] if where else [], error["msg"].removeprefix("Value error, ")
        for key in error["loc"]:
            if owner and key in field_types(owner):
                keys.append(key)
                owner = nested_settings(field_types(owner)[key])
            elif (
                owner and error["type"] == "unexpected_keyword_argument" and key == error["loc"][-1]
            ):
                keys.append(str(key))
                reason = f"unknown key; {suggest(str(key), field_types(owner))}"
        if error["type"] == "missing":
            reason = "this key is required"
        elif reason.startswith("Input should"):
            reason = f"{error['input']!r} {reason.removeprefix('Input ')}"
        reasons.setdefault(".".join(keys), []).append(reason)
    return "\n".join(
        f"{key}: {', or '.join(each)}".removeprefix(": ") for key, each in reasons.items()
    )
