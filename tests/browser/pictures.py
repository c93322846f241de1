"""Checks by screenshot what canvases show."""

import base64
from collections import Counter

from chromium import Chromium

RED, GREEN, BLUE, GREY = [255, 0, 0], [0, 255, 0], [0, 0, 255], [128, 128, 128]
# Half of red, over the page's own colour.
TRANSLUCENT = [128, 0, 64]

# What the cases of tests/conformance/browser/canvases.rs leave on the page, row by row in squares of 20 pixels.
SHOWN = {
    "wgpu::browser::canvases::pictures_are_upright": [
        [RED, GREEN, RED, GREEN, RED, GREEN, RED, GREEN],
        [BLUE, GREY, BLUE, GREY, BLUE, TRANSLUCENT, BLUE, TRANSLUCENT],
    ],
}


def is_near(color, expected, tolerance):
    return all(abs(own - other) <= tolerance for own, other in zip(color, expected))


def check(case, browser):
    """Says what is wrong with the page after a case, if anything is."""
    for row, expected in enumerate(SHOWN.get(case, [])):
        colors = browser.colors_at([[20 * column + 10, 20 * row + 10] for column in range(len(expected))])
        if not all(is_near(color, wanted, 1) for color, wanted in zip(colors, expected)):
            return f"row {row} of the screenshot is {colors}, not {expected}"
    return None
