"""Commands that a page offers for copying, quoted for a POSIX shell."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from survey.store.report_folder import file_name

# A run does not record where its input was.
_FILE = "Put the star's file in place of FILE, with any options that it was read with:"


class Command(NamedTuple):
    purpose: str
    line: str

    @classmethod
    def of(cls, purpose: str, *words: object) -> "Command":
        """`words` follow the program's name."""
        return cls(purpose, " ".join(["rvemu", *(quoted(str(word)) for word in words)]))

    @classmethod
    def on_run(cls, effect: str, verb: str, folder: Path, *options: object) -> "Command":
        """The `folder` goes by its name alone, so that a published page gives away no path of its author's."""
        purpose = f"Run this in the folder that holds {folder.name}/. It {effect}:"
        return cls.of(purpose, verb, f"./{folder.name}", *options)


def quoted(word: str) -> str:
    """A control character is spelt out, since a page would change it and a terminal might obey it."""
    if word.isprintable():
        return shlex.quote(word)
    codes = word.encode(errors="surrogateescape")  # a folder's name need not be in UTF-8
    return "$'{}'".format("".join(chr(code) if bytes([code]).isalnum() else f"\\x{code:02x}" for code in codes))


def survey_commands(folder: Path) -> dict[str, Command]:
    injecting = "injects planets into each star's velocities. A report written afterwards shows the result"
    saving = "saves the survey's figures as PNG and PDF files"
    return {
        "completeness": Command.on_run(injecting, "completeness", folder),
        "figures": Command.on_run(saving, "report", folder, "--pdf", "--pages", 0),
    }


@dataclass(frozen=True)
class Commands:
    """For the star of this `name` in the run in `folder`."""

    folder: Path
    name: str

    def figures(self) -> Command:
        effect = "saves the star's figures, with corner plots and traces, as PNG and PDF files"
        return Command.on_run(effect, "report", self.folder, *self._named("--star"), "--pdf")

    def plan(self, dated: bool) -> Command:
        """Unless its times are `dated`, the reader must say from when they count."""
        effect = "ranks the coming nights by what a new velocity would tell"
        effect += ". Put the Julian date from which the star's times count in place of JD" * (not dated)
        options = "--nights", 90, *("--time-zero", "JD") * (not dated)
        return Command.on_run(effect, "plan", self.folder, *self._named("--star"), *options)

    def refit(self, *options: object) -> Command:
        effect = "fits the star's stored data again, and changes only what it names"
        out = "-".join([self._out, *re.findall(r"[\w.]+", " ".join(map(str, options)))])
        return Command.on_run(effect, "fit", self.folder, *self._named("--name"), *options, "--out", out)

    def evidence(self, counts: str) -> Command:
        effect = "compares numbers of planets by nested sampling, on the star's stored data"
        options = "--planets", counts, "--out", f"{self._out}-evidence"
        return Command.on_run(effect, "evidence", self.folder, *self._named("--name"), *options)

    def reread(self, *options: object) -> Command:
        return Command.of(_FILE, "fit", "FILE", *options, "--out", self._out)

    def inspect(self, *options: object) -> Command:
        return Command.of(_FILE, "inspect", "FILE", *options)

    @property
    def _out(self) -> str:
        return f"refits/{file_name(self.name)}"

    def _named(self, option: str) -> list[str]:
        return [f"{option}={self.name}"] if self.name.startswith("-") else [option, self.name]
