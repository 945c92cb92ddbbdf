"""Filling in the templates. No label or path is ever given to one, so none can break out of a comment or string."""

from functools import cache
from typing import Any

import jinja2

import hebbit


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("hebbit.hardware"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(folder: str, name: str, **values: Any) -> dict[str, str]:
    """Every template in a folder, by the path that it takes in the export."""
    values |= {"name": name, "version": hebbit.__version__}
    paths = _environment().list_templates(filter_func=lambda path: path.startswith(f"{folder}/"))
    return {
        path.removeprefix(f"{folder}/").replace("NAME", name): _environment().get_template(path).render(values)
        for path in paths
    }
