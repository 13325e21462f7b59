"""The bench in a script's own hands."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from capture_station.client.connection import LONG_TIMEOUT_S, Connection, Reply
from capture_station.client.picture import Picture
from capture_station.client.protocol import MAX_PART_BYTES
from capture_station.config.validation import plain, require_utf8
from capture_station.errors import InputError

Camera = Literal["still_camera", "video_camera"]


class Hold:
    """Step-by-step control, from `Client.hold`. Each step returns when it is done."""

    def __init__(self, connection: Connection, remote: bool) -> None:
        self._connection, self._remote = connection, remote
        self.token: str = connection.request("hold", {}).result["hold"]

    def _step(self, method: str, *parts: bytes, **params: Any) -> Reply:
        return self._connection.request(
            method, {"hold": self.token, **params}, LONG_TIMEOUT_S, parts
        )

    def choices(self) -> dict[str, list[float]]:
        """The body's `f_numbers`, `exposures_s` and `isos`, and the steps' `focus_counts`."""
        return self._step("choices").result

    def home(self) -> None:
        """Drive the lens against its near stop, from which positions count."""
        self._step("home")

    def set_focus(self, step: int | None = None, *, count: int | None = None) -> int:
        """Go to a focus step, or to a drive count, homing first if need be. Returns the count."""
        return self._step("set_focus", step=step, count=count).result["count"]

    def set_exposure(
        self,
        *,
        f_number: float | None = None,
        exposure_s: float | None = None,
        iso: int | None = None,
        format: Literal["raw", "jpeg", "both"] | None = None,
    ) -> dict[str, Any]:
        """Change the still camera's settings. Returns all of them, as the body offers them."""
        settings = {"f_number": f_number, "exposure_s": exposure_s, "iso": iso, "format": format}
        return self._step("set_exposure", **settings).result

    def set_video(self, **settings: Any) -> dict[str, Any]:
        """Change `rate_hz`, `exposure_s`, `gain_db` or `region`, and what the modulator does.

        `codes` names a running order to play, and `hold` one pattern to keep, such as "open".
        """
        return self._step("set_video", settings=settings).result

    def show(self, picture: np.ndarray) -> None:
        """Put a picture on the panel, and return once it has arrived. Snaps then look through it.

        `picture` is (y, x) of the panel's size: bool, uint8, uint16, or other numbers in 0..1.
        """
        from capture_station.images.levels import grey_levels

        picture = np.asarray(picture)
        if picture.ndim != 2 or not 0 < picture.size <= MAX_PART_BYTES:
            raise InputError(
                f"A panel shows a grey picture (y, x), not an array of {picture.shape}."
            )
        if picture.dtype in (np.uint8, np.uint16) and 0 < picture.max() <= 255 ** (
            picture.itemsize - 1
        ):
            raise InputError(
                f"As {picture.dtype}, a picture whose brightest value is {picture.max()} would be "
                "black. Give a mask as bool, and faint levels as floats from 0 to 1."
            )
        self._step("show", grey_levels(picture).tobytes(), shape=picture.shape)

    def snap(
        self,
        camera: Camera = "still_camera",
        *,
        code: int | None = None,
        take: Path | str | None = None,
        metadata: dict[str, Any] | None = None,
        position: float | None = None,
    ) -> Picture:
        """Take one picture; from the video camera, through `code` if given.

        With `take` it is also saved there, with your `metadata`, before this returns.
        `position` is that of your own rail or objective, in any one unit, for reconstruction.
        """
        folder = take and str(take if self._remote else require_utf8(Path(take).absolute()))
        about = {"metadata": plain(metadata or {})}
        if position is not None:
            about["position"] = position
        reply = self._step("snap", camera=camera, code=code, take=folder, **about)
        return Picture.from_wire(reply.result, reply.parts[0])

    def release(self) -> None:
        try:
            self._step("release")
        finally:
            self._connection.close()

    def __enter__(self) -> "Hold":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if kind is None:
            self.release()
        else:
            self._connection.close()  # the daemon notices, and the first error stays visible
