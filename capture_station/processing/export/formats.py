"""The table of exports. It imports nothing heavy, so that the command line can be built from it.

Each name is a module beside this one. For each kind of source that it serves, the module has a
function `from_stack`, `from_lightfield` or `from_take`, which is given the source, an `Output` and
the options listed here. `region`, `shrink`, `bits` and `linear` come within the `Output`.
"""

from typing import Literal, NamedTuple

SourceKind = Literal["stack", "lightfield", "take"]


class Format(NamedTuple):
    summary: str
    out: str
    """What `--out` names."""
    example: str
    stack: str | None = None
    """The options that apply to a stack result, or None if it has no such export."""
    lightfield: str | None = None
    take: str | None = None
    required: str = ""

    def options(self, kind: SourceKind) -> list[str] | None:
        listed = getattr(self, kind)
        return None if listed is None else listed.split()


_PART = "region shrink"
_PICTURE = f"{_PART} bits linear"
_CLIP = f"move frame frames focus focus_to aperture aperture_to viewpoint follow {_PART}"
_FILE, _FOLDER = "A .png, .tif or .jpg file.", "A new or empty folder"

FORMATS = {
    "photo": Format(
        "One photo at any focus and aperture.",
        _FILE,
        "result --focus 12.5 --f-number 4 --out photo.png",
        stack=f"focus f_number {_PICTURE} scheduler",
        lightfield=f"focus frame aperture viewpoint {_PICTURE}",
        required="focus",
    ),
    "sharp": Format(
        "A stack's all-in-focus picture.", _FILE, "result --out sharp.png", stack=_PICTURE
    ),
    "stack": Format(
        "The photo at every focus step, as 000.png onwards or as one OME-TIFF.",
        f"{_FOLDER}, or an .ome.tif file.",
        "result --f-number 2.8 --out photos",
        stack=f"f_number format {_PICTURE} scheduler",
    ),
    "aligned": Format(
        "A stack's own shots, aligned and levelled, for retouching.",
        f"{_FOLDER}.",
        "result --format tif --out shots",
        stack=f"format {_PICTURE}",
    ),
    "depth": Format(
        "Depth in focus steps or metres; for a light field, disparity in px per view or metres.",
        "A .tif file for float32, or a .png file for 16 bits.",
        "result --out depth.tif --confidence confidence.png",
        stack=f"confidence metres {_PART}",
        lightfield=f"confidence metres frame {_PART}",
    ),
    "cloud": Format(
        "A calibrated result as a coloured point cloud, in metres.",
        "A new .ply file.",
        "result --shrink 4 --out cloud.ply",
        stack=f"least_confidence {_PART}",
        lightfield=f"least_confidence frame {_PART}",
    ),
    "views": Format(
        "One frame's views as view_RR_CC.png, or every view of every frame as one OME-TIFF.",
        f"{_FOLDER}, or an .ome.tif file.",
        "result --frame 40 --out views",
        lightfield=f"frame frames format {_PICTURE}",
    ),
    "frames": Format(
        "A take's video frames as the sensor gave them, in one OME-TIFF.",
        "An .ome.tif file.",
        "take --out frames.ome.tif",
        take="frames",
    ),
    "hci": Format(
        "One frame as a scene of the HCI 4D light field benchmark.",
        f"{_FOLDER}.",
        "result --frame 40 --out scene",
        lightfield=f"frame {_PART}",
    ),
    "quilt": Format(
        "One frame as a quilt for a Looking Glass display.",
        "A .png or .jpg file. Its name gains the quilt's suffix.",
        "result --frame 40 --out flowers.png",
        lightfield=f"frame focus tiles {_PART}",
    ),
    "video": Format(
        "An MP4 clip that browsers play, from a result or straight from a light-field take.",
        "An .mp4 file.",
        "result --move orbit --out orbit.mp4",
        stack=f"move focus focus_to f_number f_number_to {_PART} scheduler",
        lightfield=_CLIP,
        take=f"{_CLIP} method workers",
    ),
    "page": Format(
        "One HTML file in which anyone can refocus the result, with no server or network.",
        "An .html file.",
        "result --out flowers.html",
        stack=_PART,
        lightfield=f"frames {_PART}",
    ),
}


def flag(option: str) -> str:
    """As the command line spells it."""
    return "--" + option.replace("_", "-")
