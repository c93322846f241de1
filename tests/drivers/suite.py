"""Builds the conformance suite, and runs it so that a case which crashes or hangs fails alone."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from machine import ROOT, run

CASES_PER_PROCESS = 110
SECONDS_PER_CASE = 300
CASE_LINE = re.compile(r"^test (\S+) +\.\.\. (.*?)(?=^test |\Z)", re.MULTILINE | re.DOTALL)
VERDICT = re.compile(r"^(ok|FAILED|ignored)\b", re.MULTILINE)
OUTCOMES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


@dataclass
class Programs:
    suite: Path
    command: Path


def build(*options, env=None):
    """Builds the suite and the `rhi` command."""
    cargo = ["cargo", "build", "--quiet", "--workspace", "--message-format=json-render-diagnostics"]
    executables = {}
    for line in run(*cargo, "--test=conformance", "--bin=rhi", *options, env=env).splitlines():
        message = json.loads(line)
        if message.get("executable"):
            executables[message["target"]["name"]] = Path(message["executable"])
    return Programs(suite=executables["conformance"], command=executables["rhi"])


def wait_while_it_reports(process, report):
    """Waits for a process, and kills it once its report has stopped growing."""
    size = 0
    quiet_seconds = 0
    while quiet_seconds < SECONDS_PER_CASE:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(timeout=1)
            return
        earlier_size, size = size, os.fstat(report.fileno()).st_size
        quiet_seconds = quiet_seconds + 1 if size == earlier_size else 0
    process.kill()
    process.wait()


def text_of(file):
    file.seek(0)
    return file.read().decode(errors="replace").replace("\r\n", "\n")


@dataclass
class Platform:
    programs: Programs
    backends: list
    env: dict = field(default_factory=dict)
    # The words before a program's path.
    launcher: list = field(default_factory=list)
    has_windows: bool = True
    # Whether the `rhi` command is tried too.
    tries_command: bool = False

    def start(self, program, arguments, log=None):
        """Runs a program until it ends or hangs, and adds all that it says to the log."""
        words = [str(word) for word in [*self.launcher, program, *arguments]]
        env = os.environ | {name: str(value) for name, value in self.env.items()}
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            process = subprocess.Popen(words, cwd=ROOT / "tests", env=env, stdout=stdout, stderr=stderr)
            wait_while_it_reports(process, stdout)
            ended = subprocess.CompletedProcess(words, process.returncode, text_of(stdout), text_of(stderr))
        if log:
            log.write(f"{ended.stderr}{ended.stdout}\nexit status {ended.returncode}\n\n")
            log.flush()
        return ended

    def cases(self, filters):
        profiles = [backend + variant for backend in self.backends for variant in ("", "-lean")]
        names = []
        for line in self.start(self.programs.suite, ["--list"]).stdout.splitlines():
            name = line.removesuffix(": test")
            is_wanted = not filters or any(part in name for part in filters)
            can_run = self.has_windows or "::windows::" not in name
            if name.partition("::")[0] in profiles and is_wanted and can_run:
                names.append(name)
        return sorted(names)

    def run_together(self, names, log):
        outcomes = {}
        while names:
            ended = self.start(self.programs.suite, ["--test-threads=1", *names], log)
            for name, rest in CASE_LINE.findall(ended.stdout):
                verdict = VERDICT.search(rest)
                outcomes[name] = OUTCOMES[verdict[1]] if verdict else "failed"
            remaining = [name for name in names if name not in outcomes]
            has_stalled = len(remaining) == len(names)
            # Validation may complain as late as when the devices close.
            ended_badly = not remaining and ended.returncode != 0 and "failed" not in outcomes.values()
            if has_stalled or ended_badly:
                outcomes[names[0].partition("::")[0] + "::the_process"] = "failed"
                break
            names = remaining
        return outcomes

    def try_command(self, log):
        outcomes = {}
        for backend in self.backends:
            script = ["test", "--backend", backend, "drivers/square.shader_test"]
            for arguments in (["probe", "--backend", backend], script):
                succeeded = self.start(self.programs.command, arguments, log).returncode == 0
                outcomes[f"{backend}::command::{arguments[0]}"] = "passed" if succeeded else "failed"
        return outcomes

    def run(self, filters, log):
        """Returns what became of each case."""
        names = self.cases(filters)
        if not names and not filters:
            return {"the_list_of_cases": "failed"}
        groups = [names[start : start + CASES_PER_PROCESS] for start in range(0, len(names), CASES_PER_PROCESS)]
        outcomes = self.try_command(log) if self.tries_command else {}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for part in pool.map(lambda group: self.run_together(group, log), groups):
                outcomes |= part
        return outcomes
