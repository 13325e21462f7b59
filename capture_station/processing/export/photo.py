"""One photo at any focus and aperture."""

from capture_station.processing.export.output import Exported, Output
from capture_station.processing.export.provenance import cautions, of_frame, of_setting
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.stack import StackResult
from station_reconstruction.lightfield.refocus import Viewpoint


def from_stack(
    result: StackResult,
    output: Output,
    focus: float,
    f_number: float | None = None,
    scheduler: str | None = None,
) -> Exported:
    setting, encoding = result.setting(focus, f_number), output.stack_encoding(result)
    provenance, part = of_setting(result, setting), output.part(result.size)
    with output.file(provenance) as path:
        [photo] = result.photos(
            [setting], *part, **encoding.keywords, scheduler=scheduler, progress=output.progress
        )
        encoding.write(path, photo, provenance)
    return Exported(output.path, f"a photo in {encoding}", cautions(provenance))


def from_lightfield(
    result: LightFieldResult,
    output: Output,
    focus: float,
    frame: int | None = None,
    aperture: float | None = None,
    viewpoint: Viewpoint = (0, 0),
) -> Exported:
    number, encoding = result.number(frame), output.light_encoding()
    lens = {"focus": focus, "aperture": aperture, "viewpoint": viewpoint}
    provenance, part = of_frame(result, number) | lens, output.part(result.shape[1::-1])
    with output.file(provenance) as path:
        photo = part.cut(result.photo(number, focus, aperture, viewpoint, part.shrink))
        encoding.write(path, encoding.from_light(photo), provenance)
    return Exported(output.path, f"a photo in {encoding}", cautions(provenance))
