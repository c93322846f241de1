"""Installs programs and drivers. Debian's tools go on the system, and all else into the build folder."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/drivers"
HOME = (ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "platforms").resolve()
AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]


def run(*command, env=None, cwd=ROOT):
    """Runs a command that has to succeed, and returns what it printed."""
    words = [str(word) for word in command]
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    return subprocess.run(words, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


@contextlib.contextmanager
def display():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-noreset", "-nolisten", "tcp"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    try:
        with tempfile.TemporaryDirectory() as runtime_folder:
            os.environ |= {"DISPLAY": f":{int(server.stdout.readline())}", "XDG_RUNTIME_DIR": runtime_folder}
            yield
    finally:
        server.terminate()
        server.wait()


def announce(what):
    print(f"Installing {what}", flush=True)


def is_installed(package):
    query = subprocess.run(["dpkg-query", "--show", "--showformat=${Status}", package], capture_output=True, text=True)
    return "ok installed" in query.stdout


def install(*packages):
    missing = [package for package in packages if not is_installed(package)]
    if not missing:
        return
    announce(f"with apt-get: {' '.join(missing)}")
    run(*AS_ROOT, "apt-get", "update", "-qq")
    quietly = ["env", "DEBIAN_FRONTEND=noninteractive"]
    run(*AS_ROOT, *quietly, "apt-get", "install", "-y", "-qq", "--no-install-recommends", *missing)


def once(name, make):
    """Returns a folder that `make` has filled, now or earlier."""
    folder = HOME / name
    done = HOME / f"{name}.done"
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        done.touch()
    return folder


def from_conda(name, *packages):
    def create(folder):
        announce(f"with micromamba, in {folder}: {' '.join(packages)}")
        folder.rmdir()
        run("micromamba", "create", "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge", *packages)

    return once(name, create)


def debian_mirror():
    return run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]


def from_debian(name, suite, *packages):
    """Unpacks packages of one of Debian's suites, without installing them or changing the system's sources."""

    def unpack(folder):
        announce(f"from {suite}, in {folder}: {' '.join(packages)}")
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "sources.list").write_text(f"deb {debian_mirror()} {suite} main\n")
        options = [
            f"-oDir::Etc::SourceList={folder}/sources.list",
            "-oDir::Etc::SourceParts=-",
            f"-oDir::State::Lists={folder}/lists",
            f"-oDir::Cache={folder}",
            "-oAPT::Sandbox::User=root",
            "-qq",
        ]
        run("apt-get", *options, "update")
        run("apt-get", *options, "download", *[f"{package}/{suite}" for package in packages], cwd=folder)
        for archive in folder.glob("*.deb"):
            run("dpkg-deb", "--extract", archive, folder)
            archive.unlink()

    return once(name, unpack)
