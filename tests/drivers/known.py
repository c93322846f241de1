"""Reads the list of known failures."""

from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path


@dataclass
class KnownFailure:
    platform: str
    pattern: str
    reason: str = ""


@cache
def known_failures():
    entries = []
    for line in Path(__file__).with_name("known-failures").read_text().splitlines():
        if line.startswith(" "):
            # A reason serves all the entries above it that have none.
            for entry in entries:
                entry.reason = entry.reason or line.strip()
        elif line and not line.startswith("#"):
            entries.append(KnownFailure(*line.split()))
    return entries


def known_failure(platform, case):
    """Gives the entry that lists a case, if there is one."""
    return next((it for it in known_failures() if it.platform == platform and fnmatch(case, it.pattern)), None)
