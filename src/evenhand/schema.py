"""The one check of a saved file's types."""

from typing import Annotated, Any, cast

import msgspec

Count = Annotated[float, msgspec.Meta(ge=0)]


def checked[Checked](value: object, kind: type[Checked] | Any, where: str) -> Checked:
    """A saved value as this type. Nothing is coerced, so "false" is no flag, and "5" no count."""
    try:
        return cast("Checked", msgspec.convert(value, kind))
    except msgspec.ValidationError as error:
        fault, _, path = str(error).replace("`", "").partition(" - at $")
        raise ValueError(f"{fault[0].lower()}{fault[1:]}, at {where}{path}") from None
