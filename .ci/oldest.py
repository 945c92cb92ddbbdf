"""Print pip constraints that pin each dependency to the oldest release that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["cluster"] + extras["dimod"]:
    print(re.sub(r"(\[.*\])?>=", "==", requirement))
