"""A time-lapse: the folder of numbered takes that a repeating plan makes."""

import re
from pathlib import Path

from pydantic import BaseModel

from capture_station.config.plan import StoredPlan
from capture_station.storage.files import read_versioned, write_durably
from capture_station.storage.take import Take, is_take

FORMAT = 1
_FILE = ".timelapse.json"


class TimeLapse(BaseModel):
    """Its progress is kept apart from its takes, which may be archived while it runs."""

    format: int = FORMAT
    plan: StoredPlan
    bench_file: str
    finished: set[int] = set()
    passed: int = 0
    """The takes up to this number have had their turn, finished or not."""
    last_started: float | None = None

    def folder_of(self, out: Path, number: int) -> Path:
        return out / f"{number:0{max(3, len(str(self.plan.repeat)))}d}"

    @property
    def lacking(self) -> list[int]:
        return [n for n in range(1, self.plan.repeat + 1) if n not in self.finished]

    def save(self, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        write_durably(out / _FILE, self.model_dump_json().encode())


def numbered_takes(folder: Path) -> list[Path]:
    found = (p for p in folder.glob("[0-9]*") if re.fullmatch(r"[0-9]{3,5}", p.name) and is_take(p))
    return sorted(found)


def read_timelapse(folder: Path) -> TimeLapse | None:
    """None if the folder holds none. Without its file, its last take says how far it got."""
    if (folder / _FILE).is_file():
        return read_versioned(folder / _FILE, TimeLapse, FORMAT)
    if not (takes := numbered_takes(folder)):
        return None
    last = Take(takes[-1]).manifest
    if last.plan.kind == "manual" or last.plan.repeat == 1:
        return None
    partial = {int(path.name) for path in takes if not Take(path).complete}
    return TimeLapse(
        plan=last.plan,
        bench_file=last.bench_file,
        finished=set(range(1, int(takes[-1].name) + 1)) - partial,
        last_started=last.created,
    )
