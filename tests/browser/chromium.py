"""Drives a headless Chromium through its DevTools pipe."""

import fcntl
import json
import os
import select
import signal
import subprocess
import tempfile
import time

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-gpu-watchdog",
]
# Without the last two, drawing to a canvas loses the device.
WEBGPU_FLAGS = ["--enable-unsafe-webgpu", "--enable-features=Vulkan", "--use-vulkan=swiftshader"]

PIXELS_OF_PNG = """(async (png, points) => {
    const bitmap = await createImageBitmap(new Blob([Uint8Array.fromBase64(png)]));
    const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
    context.drawImage(bitmap, 0, 0);
    return points.map(([x, y]) => [...context.getImageData(x, y, 1, 1).data.slice(0, 3)]);
})"""


class PageError(Exception):
    """The page threw an exception, crashed, or did not answer in time."""


class Chromium:
    def __init__(self, has_webgpu):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        its_input, self.requests = os.pipe()
        self.answers, its_output = os.pipe()
        flags = FLAGS + (WEBGPU_FLAGS if has_webgpu else []) + (["--no-sandbox"] if os.geteuid() == 0 else [])
        # Chromium wants the pipe at descriptors 3 and 4, and these are clear of both.
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (its_input, its_output)]
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec chromium "$@" 3<&{ends[0]} 4>&{ends[1]}', "chromium", *flags, f"--user-data-dir={self.profile.name}"],
            pass_fds=ends,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        for end in (its_input, its_output, *ends):
            os.close(end)
        self.unread = b""
        self.last_id = 0
        self.session = None
        self.console = []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Log", "Runtime", "Inspector"):
            self.call(f"{domain}.enable")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.requests)
        os.close(self.answers)
        self.profile.cleanup()

    def read_until(self, is_wanted, timeout):
        deadline = time.monotonic() + timeout
        while True:
            while b"\0" not in self.unread:
                if not select.select([self.answers], [], [], max(0, deadline - time.monotonic()))[0]:
                    raise PageError(f"no answer in {timeout} s")
                more = os.read(self.answers, 1 << 20)
                if not more:
                    raise PageError("the browser has ended")
                self.unread += more
            text, self.unread = self.unread.split(b"\0", 1)
            message = json.loads(text)
            if is_wanted(message):
                return message
            self.note(message.get("method"), message.get("params"))

    def note(self, event, details):
        if event == "Inspector.targetCrashed":
            raise PageError("the page has crashed")
        if event == "Log.entryAdded":
            self.console.append(details["entry"]["text"])
        elif event == "Runtime.exceptionThrown":
            self.console.append(describe(details["exceptionDetails"]))

    def call(self, method, timeout=60, **parameters):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": parameters}
        if self.session:
            request["sessionId"] = self.session
        with open(self.requests, "wb", closefd=False) as pipe:
            pipe.write(json.dumps(request).encode() + b"\0")
        answer = self.read_until(lambda message: message.get("id") == self.last_id, timeout)
        if "error" in answer:
            raise PageError(answer["error"]["message"])
        return answer["result"]

    def visit(self, url):
        self.call("Page.navigate", url=url)
        self.read_until(lambda message: message.get("method") == "Page.loadEventFired", 60)

    def evaluate(self, expression, timeout=60):
        answer = self.call("Runtime.evaluate", timeout, expression=expression, awaitPromise=True, returnByValue=True)
        if "exceptionDetails" in answer:
            raise PageError(describe(answer["exceptionDetails"]))
        return answer["result"].get("value")

    def screenshot(self):
        """Gives a PNG file in base 64."""
        return self.call("Page.captureScreenshot")["data"]

    def colors_at(self, points):
        """Takes a screenshot, and gives the red, green and blue of some of its pixels."""
        return self.evaluate(f"{PIXELS_OF_PNG}({json.dumps(self.screenshot())}, {json.dumps(points)})")


def describe(details):
    return details.get("exception", {}).get("description", details["text"])
