"""MkDocs hooks: the README as the site's first page, and every public name in its API reference."""

import re
from importlib import import_module
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
BESIDE_THE_README = {
    "CHANGELOG.md": "CHANGELOG.md",
    "LICENSE": "licence.txt",
    "src/evenhand/demos/data/README.md": "adult.txt",
}


def on_files(files, config):
    readme = (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")
    for source, name in BESIDE_THE_README.items():
        readme = readme.replace(f"]({source})", f"]({name})")
        text = (ROOT / source).read_text("utf-8").replace("](docs/", "](")
        files.append(File.generated(config, name, content=text))
    files.append(File.generated(config, "index.md", content=readme))
    return files


def on_page_markdown(markdown, **_):
    def each_name(match):
        package = import_module(match[1])
        return "\n\n".join(
            f"::: {getattr(package, name).__module__}.{name}" for name in package.__all__
        )

    return re.sub(r"^::: (\S+)$", each_name, markdown, flags=re.MULTILINE)
