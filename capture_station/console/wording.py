"""Messages are written for a terminal. The page has its own buttons, and no use for folders."""

import re

_PHRASES = {
    r"`station resume`( with (that|this) folder)?": "Resume, under Takes,",
    r"Run `station calibrate` again|run `station calibrate` again": "Calibrate again",
    r"`station calibrate`": "Calibrate",
    r"`station queue list`": "The queue",
    r"`station inspect`": "Takes",
    r"`station abort`": "Abort",
    r"Add --replace-newer to go back to them": "Look at the differences, and confirm",
}
_FOLDERS = re.compile(r"""(?<![^\s('"])(?:[A-Za-z]:)?(?:[\\/][^\s\\/'"]+)+[\\/](?=[^\s\\/])""")


def for_page(message: str) -> str:
    for phrase, instead in _PHRASES.items():
        message = re.sub(phrase, instead, message)
    return re.sub(r"`([^`]*)`", r"“\1”", _FOLDERS.sub("", message))
