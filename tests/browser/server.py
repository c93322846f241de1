"""Serves a folder on loopback, and bakes shaders for the suites in it."""

import hashlib
import json
import subprocess
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, *arguments, rhi, packages, **options):
        self.rhi = rhi
        self.packages = packages
        super().__init__(*arguments, **options)

    def log_message(self, *_):
        pass

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        package = self.packages / hashlib.sha256(request).hexdigest()
        message = b"" if package.exists() else self.bake(json.loads(request), package)
        self.send_response(200 if package.exists() else 422)
        self.end_headers()
        self.wfile.write(package.read_bytes() if package.exists() else message)

    def bake(self, request, package):
        with tempfile.TemporaryDirectory() as folder:
            files = []
            for position, source in enumerate(request["sources"]):
                file = Path(folder, str(position), Path(source["name"]).name)
                file.parent.mkdir()
                file.write_bytes(bytes(source["bytes"]))
                files.append(file)
            command = [self.rhi, "bake", *files, *request["arguments"], "--output", package]
            return subprocess.run(command, capture_output=True).stderr


def serve(site, rhi, packages):
    """Starts to serve, and gives the address. Baked packages are kept in the folder `packages`."""
    packages.mkdir(parents=True, exist_ok=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site, rhi=rhi, packages=packages))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
