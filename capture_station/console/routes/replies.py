"""What several routers share."""

from typing import Annotated, Any

import numpy as np
from anyio import from_thread
from fastapi import Body, Request, Response

from capture_station.console.pictures import jpeg
from capture_station.errors import Aborted
from station_reconstruction.common import Progress

Json = dict[str, Any]
Text = Annotated[str, Body(embed=True)]
"""One key of a request's JSON object."""


def screen_picture(pixels: np.ndarray, headers: dict[str, str] | None = None) -> Response:
    return Response(jpeg(pixels), headers=headers, media_type="image/jpeg")


def while_wanted(request: Request) -> Progress:
    """A `Progress` that ends the work once the page has dropped its request."""

    def check(*_: object) -> None:
        if from_thread.run(request.is_disconnected):
            raise Aborted("The page no longer waits for this.")

    check()
    return check
