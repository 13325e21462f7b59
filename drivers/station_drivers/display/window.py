"""The child process that holds the window.

A window needs a main thread that keeps answering its window system, and Xlib ends any process whose
server goes away. It reads one picture's bytes after another, and answers each with a line of JSON.
"""

import json
import os
import sys
import threading
from queue import Empty, SimpleQueue
from typing import Any

_HINTS = {
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "SDL_FRAMEBUFFER_ACCELERATION": "0",  # No texture, and so no filtering.
    "SDL_VIDEO_MINIMIZE_ON_FOCUS_LOSS": "0",
    "SDL_WINDOW_NO_ACTIVATION_WHEN_SHOWN": "1",
    "SDL_WINDOWS_DPI_AWARENESS": "permonitorv2",  # Or Windows would scale the window.
}
_INVISIBLE = ("dummy", "offscreen", "evdev")
"""SDL falls back to these where there is no desktop."""
_IDLE_S = 0.05
_GREYS = [(level,) * 3 for level in range(256)]


class PanelWindow:
    def __init__(self, pygame: Any, monitor: int) -> None:
        self._pygame, self._monitors = pygame, pygame.display.get_desktop_sizes()
        self._size = self._monitors[monitor]
        pygame.display.set_allow_screensaver(False)
        pygame.display.set_caption("station panel")
        pygame.display.set_mode(self._size, pygame.FULLSCREEN | pygame.NOFRAME, display=monitor)
        pygame.mouse.set_visible(False)
        self._levels = bytes(self._size[0] * self._size[1])
        self.picture_bytes = len(self._levels)

    def show(self, levels: bytes | None = None) -> dict[str, Any]:
        """Draw a picture, or the last one again, and say what keeps it from being exact."""
        pygame, self._levels = self._pygame, levels or self._levels
        pygame.event.clear()
        picture, screen = (
            pygame.image.frombuffer(self._levels, self._size, "P"),
            pygame.display.get_surface(),
        )
        picture.set_palette(_GREYS)
        screen.blit(picture, (0, 0))
        pygame.display.flip()
        if pygame.display.get_desktop_sizes() != self._monitors:
            return {"problem": "the monitors have changed"}
        if {screen.get_size(), pygame.display.get_window_size()} != {self._size}:
            return {"problem": "its window was resized"}
        if not pygame.display.get_active():
            return {"problem": "its window was hidden"}
        if screen.get_bitsize() < 24:
            return {"problem": f"the desktop has only {screen.get_bitsize()} bits of colour"}
        return {}

    def tend(self) -> None:
        if any(event.type == self._pygame.WINDOWEXPOSED for event in self._pygame.event.get()):
            self.show()


def main() -> None:
    """List the monitors, read a line with the chosen one's number, and then show pictures."""
    os.environ.update(_HINTS)
    import pygame

    try:
        pygame.display.init()
        visible = pygame.display.get_driver() not in _INVISIBLE
        _answer({"monitors": pygame.display.get_desktop_sizes() if visible else []})
    except pygame.error:
        _answer({"monitors": []})
    if not (chosen := sys.stdin.buffer.readline()):
        return
    window = PanelWindow(pygame, int(chosen))
    _answer(window.show())
    pictures: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_receive, args=(pictures, window.picture_bytes), daemon=True).start()
    while True:
        try:
            levels = pictures.get(timeout=_IDLE_S)
        except Empty:
            window.tend()
            continue
        if not levels:
            return
        _answer(window.show(levels))


def _receive(pictures: SimpleQueue[bytes], count: int) -> None:
    while len(levels := sys.stdin.buffer.read(count)) == count:
        pictures.put(levels)
    pictures.put(b"")  # The parent has gone.


def _answer(facts: dict[str, Any]) -> None:
    print(json.dumps(facts), flush=True)


if __name__ == "__main__":
    main()
