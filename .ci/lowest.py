"""Print a pin for the lowest version of each dependency that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = (
    each
    for name, some in project["optional-dependencies"].items()
    if name != "dev"
    for each in some
)
print(*sorted({each.replace(">=", "==") for each in (*project["dependencies"], *extras)}), sep="\n")
