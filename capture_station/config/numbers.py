"""Numbers as people write them, in plans, tables and commands. A failed parse gives None."""

import math
import re
import unicodedata

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")


def parse_number(text: str) -> float | None:
    """With a decimal point or comma, or a fraction such as 1/50."""
    plain = unicodedata.normalize("NFKC", text).lower().replace(",", ".")
    parts = [part.strip() for part in plain.split("/")]
    if len(parts) > 2 or not all(map(_NUMBER.fullmatch, parts)):
        return None
    over, under = float(parts[0]), float(parts[1]) if parts[1:] else 1
    return over / under if under and math.isfinite(over / under) else None


def parse_seconds(text: str) -> float | None:
    """Such as 0.02, 1/50 s, 20 ms or 2"."""
    text = text.strip().lower()
    number = parse_number(re.sub(r'(ms|s|sec|")$', "", text))
    return number / 1000 if number and text.endswith("ms") else number


def parse_f_number(text: str) -> float | None:
    """Such as 2.8, f/2.8, F2.8 or 1:2.8."""
    return parse_number(re.sub(r"^([fƒ]\s*/?|1:)", "", text.strip().lower()))
