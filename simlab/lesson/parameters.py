"""One declaration of an experiment's parameters, from which its options and checks follow."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar, get_args, get_origin

import pydantic
from pydantic.fields import FieldInfo

from simlab.checks import SimlabError, choose, explain_invalid
from simlab.report.digits import as_text

T = TypeVar("T")

MAX_LIST = 50


@dataclass(frozen=True)
class Limits:
    low: float | None = None
    high: float | None = None
    choices: Sequence[str] = ()

    def __str__(self) -> str:
        if self.choices:
            return f"from {', '.join(self.choices)}"
        if self.low is not None and self.high is not None:
            return f"from {self.low:,} to {self.high:,}"
        if self.low is not None:
            return f"at least {self.low:,}"
        return "" if self.high is None else f"at most {self.high:,}"

    def check(self, value: Any) -> Any:
        if self.choices:
            return choose("value", value, self.choices)
        if value is not None and (
            (self.low is not None and value < self.low)
            or (self.high is not None and value > self.high)
        ):
            raise ValueError(f"{as_text(value)} is out of range. Give a value {self}.")
        return value


def option(
    default: T,
    help: str,
    *,
    label: str = "",
    low: float | None = None,
    high: float | None = None,
    choices: Sequence[str] = (),
) -> T:
    """Declare a parameter.

    Args:
        default: Its value unless another is given. A tuple takes a comma-separated list.
        help: A sentence for `--help`.
        label: A few plain words for its slider. By default, the parameter's name.
        low, high: The limits of a number, or of each in a list.
        choices: The names that it may take.

    Returns:
        The field, to assign to a name in `Parameters`.

    Example:
        >>> n: int = option(100, "Rows in each sample.", label="Sample size", low=3, high=10_000)
    """
    field: Any = pydantic.Field(default, description=help, title=label or None)
    field.metadata.append(Limits(low, high, choices))
    return field  # type: ignore[no-any-return]


def limits(field: FieldInfo) -> Limits:
    return next((each for each in field.metadata if isinstance(each, Limits)), Limits())


def label(name: str, field: FieldInfo | None) -> str:
    return (field and field.title) or name.replace("_", " ").capitalize()


def is_list(field: FieldInfo) -> bool:
    return get_origin(field.annotation) in (tuple, list)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class Parameters(pydantic.BaseModel):
    """The base of each experiment's `Parameters`. Override `check` for rules that span several.

    Example:
        >>> class Mine(Parameters):
        ...     n: int = option(100, "Rows in each sample.", low=3, high=10_000)
        >>> Mine.read({"n": "30"}).n
        30
    """

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, validate_default=True)

    def check(self) -> None:
        """Raise `SimlabError` if the values do not go together."""

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        """Build from values or their command-line text, or say what is wrong with them."""
        named = {
            choose("parameter", name, cls.model_fields): value for name, value in settings.items()
        }
        try:
            parameters = cls(**named)
        except pydantic.ValidationError as invalid:
            error = invalid.errors()[0]
            name = str(error["loc"][0]) if error["loc"] else ""
            allowed = limits(cls.model_fields[name]) if name else ""
            raise SimlabError(explain_invalid(error, name and flag(name), allowed)) from None
        parameters.check()
        return parameters

    @pydantic.field_validator("*", mode="wrap")
    @classmethod
    def _read_field(cls, value: Any, convert: Any, info: pydantic.ValidationInfo) -> Any:
        field = cls.model_fields[str(info.field_name)]
        counts = int in (field.annotation, *get_args(field.annotation))
        tidy = _allow_exponent if counts else _strip
        if not is_list(field):
            return limits(field).check(convert(tidy(value)))
        if isinstance(value, str):
            value = value.rstrip(", ").split(",")
        items = convert(
            [tidy(item) for item in (value if isinstance(value, Iterable) else [value])]
        )
        if not 1 <= len(items) <= MAX_LIST:
            raise ValueError(f"there are {len(items)} values. Give from 1 to {MAX_LIST}.")
        return type(items)(dict.fromkeys(map(limits(field).check, items)))


def _strip(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _allow_exponent(value: Any) -> Any:
    """Let a whole number be written 1e6."""
    try:
        return float(value) if "e" in value.lower() else value
    except (AttributeError, ValueError):
        return value
