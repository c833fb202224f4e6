"""The templates of the page and the layer style. Whatever is filled in is escaped, so users' text stays text."""

from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from axqua.shipped import TEMPLATES


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)
