"""Checks by screenshot what canvases show."""

import base64
import time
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


# Points on a sample's canvas, as shares of its size, and what has to hold of the colours there.
GRID = [[column / 16, row / 12] for row in range(1, 12) for column in range(1, 16)]
SAMPLES = {
    "triangle": ([[0.5, 0.2], [0.17, 0.86], [0.83, 0.86]], lambda colors: [color.index(max(color)) for color in colors if max(color) > 150] == [0, 1, 2]),
    "particles": (GRID, lambda colors: sum(max(color) > 60 for color in colors) > 10),
    "filter": (GRID, lambda colors: len(set(map(tuple, colors))) > 20),
    "viewer": (GRID, lambda colors: len(set(map(tuple, colors))) > 60),
}
NEED_WEBGPU = ["particles", "filter"]
SAMPLE_TIMEOUT = 120


def wait_for_sample(browser, name):
    """Says what is wrong with a sample of the gallery, if it does not come to show its picture."""
    points, is_right = SAMPLES[name]
    deadline = time.monotonic() + SAMPLE_TIMEOUT
    while time.monotonic() < deadline:
        time.sleep(1)
        message = browser.evaluate("document.querySelector('#message').textContent")
        if message.startswith("This sample"):
            return message
        box = browser.evaluate("document.querySelector('canvas').getBoundingClientRect().toJSON()")
        pixels = [[int(box["x"] + x * box["width"]), int(box["y"] + y * box["height"])] for x, y in points]
        if not message.endswith("…") and is_right(browser.colors_at(pixels)):
            return None
    return f"it does not show its picture: {browser.console[:3]}"


def check_gallery(address, api, folder):
    """Visits each sample, and leaves its screenshot in a folder."""
    counts = Counter()
    for name in SAMPLES:
        browser = Chromium(has_webgpu=api == "webgpu")
        browser.visit(f"{address}/?sample={name}")
        fault = wait_for_sample(browser, name)
        (folder / f"{name}-{api}.png").write_bytes(base64.b64decode(browser.screenshot()))
        browser.close()
        if api == "webgl" and name in NEED_WEBGPU:
            fault = None if "needs WebGPU" in (fault or "") else f"it does not say that it needs WebGPU: {fault}"
        if fault:
            print(f"FAILED on {api}: the gallery's {name}: {fault}", flush=True)
        counts["failed" if fault else "passed"] += 1
    return counts
