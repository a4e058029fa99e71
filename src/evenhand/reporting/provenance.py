"""What a result was made from: fingerprints of its input, and how to make it again."""

import hashlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import polars.selectors as cs

from evenhand import __version__
from evenhand.provenance import Origin, stamp
from evenhand.reporting.blocks import Code, Key, Paragraph, Part, Subheading
from evenhand.reporting.commands import MOST_FILES, command, python_call
from evenhand.results import Result

_MOST_CODE = 20_000  # characters


def provenance(result: Result, origin: Origin) -> list[Part]:
    return [*_input(result, origin), *_repeating(origin)]


def file_digest(path: Path, when_read: tuple[int, int]) -> str | None:
    """A file's SHA-256, unless it is no longer the file that was read."""
    try:
        if stamp(path) != when_read:
            return None
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return digest if stamp(path) == when_read else None
    except OSError:
        return None


def fingerprint(result: Result) -> str:
    """The SHA-256 of a result's counts and figures, to six decimals."""
    digest = hashlib.sha256()
    for name, table in result.for_publishing().tables().items():
        if not name.endswith("roc"):  # long, and summed up by the other tables
            repeatable = table.drop(cs.nested(), "seconds", strict=False)
            digest.update(repeatable.with_columns(cs.float().round(6) + 0.0).write_csv().encode())
    return digest.hexdigest()


def _input(result: Result, origin: Origin) -> Iterator[Part]:
    digests = {path: file_digest(path, when) for path, when in origin.files.items()}
    if digests and all(digests.values()):
        lines = [f"{digest}  {path}" for path, digest in digests.items()]
        if len(lines) <= MOST_FILES:
            yield Paragraph(f"The SHA-256 of {'each file' if lines[1:] else 'the file'} read:")
            yield Code("\n".join(lines))
        else:
            joined = "".join(sorted(f"{digest}\n" for digest in digests.values()))
            yield Paragraph(
                f"{len(lines):,} files were read, of which the first is {next(iter(digests))}. The "
                "SHA-256 of their SHA-256s, sorted and one to a line:"
            )
            yield Code(hashlib.sha256(joined.encode()).hexdigest())
        return
    if changed := list(islice((str(path) for path in digests if not digests[path]), 3)):
        why = f"The input has changed or moved since it was read ({', '.join(changed)})"
    elif origin.call:
        why = "The data were given in memory or by a query, and not as a file"
    else:
        why = "This result names no file: it was loaded from JSON, or made in memory"
    yield Paragraph(
        f"{why}, so there is no SHA-256 of the input. In its place, this is the SHA-256 of the "
        "result's own counts and figures:"
    )
    yield Code(fingerprint(result))


def _repeating(origin: Origin) -> Iterator[Part]:
    if not origin.call:
        return
    shell = command(origin)
    yield Subheading("To repeat it")
    if len(code := shell or python_call(origin)) > _MOST_CODE:
        yield Paragraph("The options are too long to print. They are in the result's origin.")
        return
    yield Code(code)
    how = "in a shell, from the same folder" if shell else "in Python, on the same data"
    yield Key(f"Run this {how}, with evenhand {__version__}.")
