"""How files are to be read, where their content does not say."""

import codecs
from typing import Any, NamedTuple

from evenhand.errors import InputError


class Reading(NamedTuple):
    sheet: str | None = None
    encoding: str | None = None

    def options(self) -> dict[str, str]:
        """Those that were given."""
        return {name: value for name, value in self._asdict().items() if value is not None}

    def codec(self) -> str | None:
        """The encoding, by Python's name for it."""
        if self.encoding is None:
            return None
        try:
            "".encode(self.encoding)
            return codecs.lookup(self.encoding).name
        except LookupError, TypeError:
            raise InputError(
                f"There is no `encoding` called {self.encoding!r}. Give one such as utf-8, cp1250, "
                "latin-1 or shift_jis."
            ) from None

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Reading:
        return cls(*(options.pop(name, None) for name in cls._fields))

    def check_unused(self) -> None:
        """Refuse these options for data that are in no file."""
        for name in self.options():
            raise InputError(f"`{name}` says how to read a file, and the data is not a file.")


AS_FOUND = Reading()
