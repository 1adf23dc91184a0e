"""What every block of settings is made of."""

from typing import Any

import msgspec


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A block of the YAML config. Each field is `Annotated[type, about(...)] = default`."""


def about(description: str, **limits: Any) -> msgspec.Meta:
    """A setting's one description, for help and reference alike, and its limits (ge, le, ...)."""
    return msgspec.Meta(description=description, **limits)
