"""The templates of every page. Whatever they are given stays text."""

import base64
import zlib

from jinja2 import Environment, PackageLoader, StrictUndefined

TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["hue"] = lambda label: zlib.crc32(label.encode()) % 360
TEMPLATES.filters["inline"] = lambda data, kind: (
    f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
)
