"""Commands that a page offers for copying, quoted for a POSIX shell."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from survey.store.report_folder import file_name

FILE = "FILE"  # for the reader to replace: a run does not record where its input was


def quoted(word: str) -> str:
    """A control character is spelt out, since a page would change it and a terminal might obey it."""
    if word.isprintable():
        return shlex.quote(word)
    codes = word.encode(errors="surrogateescape" if all(not "\ud800" <= c < "\udc80" for c in word) else "replace")
    return "$'{}'".format("".join(chr(code) if bytes([code]).isalnum() else f"\\x{code:02x}" for code in codes))


@dataclass(frozen=True)
class Commands:
    """For the star of this `name` in the run in `folder`."""

    folder: Path
    name: str

    def about(self, command: str, *options: object) -> str:
        """One that takes the run's folder and --star."""
        return _line(command, self.folder, *self._named("--star"), *options)

    def refit(self, *options: object, command: str = "fit") -> str:
        """With the stored data and settings, but for these `options`, into a folder of its own."""
        purpose = str(options[0]).removeprefix("--") if options and command == "fit" else command
        out = f"refits/{file_name(self.name)}-{purpose}"
        return _line(command, self.folder, *self._named("--name"), *options, "--out", out)

    def reread(self, *options: object) -> str:
        """A fit from the star's own file."""
        return _line("fit", FILE, *options, "--out", f"refits/{file_name(self.name)}")

    def inspect(self) -> str:
        return _line("inspect", FILE)

    def _named(self, option: str) -> list[str]:
        return [f"{option}={self.name}"] if self.name.startswith("-") else [option, self.name]


def _line(*words: object) -> str:
    return " ".join(["rvemu", *(quoted(str(word)) for word in words)])
