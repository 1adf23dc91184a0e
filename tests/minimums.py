"""Prints pip constraints that hold each dependency at its declared minimum."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())[
        "project"
    ]
    for requirement in [*project["dependencies"], *project["optional-dependencies"]["dask"]]:
        if bound := re.match(r"([\w.-]+)(?:\[\w+\])?>=([\d.]+)", requirement):
            print(f"{bound[1]}=={bound[2]}")
