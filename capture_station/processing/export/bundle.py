"""The console's viewer and some data, packed into one HTML file that can reach nothing else.

The viewer's modules go in unchanged but for their imports, which an import map points at `data:`
addresses. One module is swapped: the one that would ask a server.
"""

import base64
import hashlib
import html
import json
import posixpath
import re
from importlib.resources import files
from typing import Any

from capture_station.images.write import SOFTWARE, Provenance, description

_STATIC = files("capture_station") / "console" / "static"
_MAIN = "page/main.js"
_SWAPPED = {"parts/served.js": "page/embedded.js"}
_STYLES = ("base", "controls", "pictures", "screens")
_IMPORT = re.compile(r'(?<=from ")\.{1,2}/[^"]+')


def html_page(kind: str, data: dict[str, Any], provenance: Provenance) -> str:
    imports: dict[str, str] = {}
    _gather(_MAIN, imports)
    scripts = {"importmap": json.dumps({"imports": imports}), "module": f'import "{_MAIN}";'}
    allowed = " ".join(f"'sha256-{_base64(_sha256(script))}'" for script in scripts.values())
    policy = (
        f"default-src 'none'; script-src data: {allowed}; style-src 'unsafe-inline'; img-src data:"
    )
    icon = f"data:image/svg+xml;base64,{_base64(_text('icon.svg').encode())}"
    styles = "".join(_text(f"styles/{name}.css") for name in _STYLES).replace("../icon.svg", icon)
    # No "<" is left, so no name or note can end the element that holds it.
    inert = json.dumps({"kind": kind, **data}).replace("<", "\\u003c")
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta name="generator" content="{SOFTWARE}">',
        f'<meta name="station" content="{html.escape(description("srgb", provenance))}">',
        f"<title>{html.escape(provenance['source'])}</title>",
        f'<link rel="icon" href="{icon}">\n<style>{styles}</style>',
        '<body class="exported"><main></main><div id="toasts" role="alert"></div>',
        "<noscript>This page needs JavaScript.</noscript>",
        f'<script type="application/json" id="result">{inert}</script>',
        *(f'<script type="{role}">{script}</script>' for role, script in scripts.items()),
        "</body>\n</html>\n",
    ]
    return "\n".join(lines)


def _gather(name: str, imports: dict[str, str]) -> None:
    """Add the module and all that it imports, each under its path within the static folder."""

    def renamed(relative: re.Match[str]) -> str:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(name), relative[0]))
        _gather(path := _SWAPPED.get(path, path), imports)
        return path

    if name not in imports:
        imports[name] = ""
        code = _IMPORT.sub(renamed, _text(name))
        imports[name] = f"data:text/javascript;base64,{_base64(code.encode())}"


def _text(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _sha256(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
