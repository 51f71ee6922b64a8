"""Many clusters mount their file systems without locks."""

import errno
import fcntl
import os
import subprocess
import sys

import h5py
import pytest

import emulate
from survey import RunError, open_run
from survey.cli import execute

KILLED_RUN = """
import errno, fcntl, os, pathlib, sys

def flock(*_):
    raise OSError(errno.ENOLCK, "No locks available")

fcntl.flock = flock
from survey.store.lock import locked

with locked(pathlib.Path(sys.argv[1])):
    os._exit(0)
"""


@pytest.fixture(autouse=True)
def no_locks(request, monkeypatch):
    code = getattr(request, "param", errno.ENOLCK)

    def refuse(*_):
        raise OSError(code, os.strerror(code))

    def open_file(file, name, *arguments, open_file=h5py.File.__init__, **named):
        if isinstance(name, str | os.PathLike):  # HDF5 locks what it opens by name, from C
            refuse()
        open_file(file, name, *arguments, **named)

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(h5py.File, "__init__", open_file)


@pytest.mark.parametrize("no_locks", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP], indirect=True)
def test_a_run_works_and_still_keeps_others_out(bench):
    def intrude(*_):
        with pytest.raises(RunError, match=r"in use.*killed on another machine, delete"):
            bench.run(bench.stars(1))

    bench.run(bench.stars(1), progress=intrude)
    bench.run(bench.stars(2), overwrite=True)
    open_run(bench.out).export("s001", bench.folder / "star.nc")
    assert h5py.is_hdf5(bench.folder / "star.nc")


def test_a_killed_run_does_not_keep_its_folder(bench):
    bench.out.mkdir()
    subprocess.run([sys.executable, "-c", KILLED_RUN, bench.out], check=True)
    assert len(bench.run(bench.stars(1))) == 1


def test_weights_are_written_and_read(tmp_path):
    shipped = emulate.load_emulator(emulate.__path__[0] + "/weights.h5")
    shipped.save(tmp_path / "weights.h5")
    assert emulate.load_emulator(tmp_path / "weights.h5").fingerprint == shipped.fingerprint


def test_evidences_are_written_and_recognised(tmp_path):
    (tmp_path / "star.csv").write_text("time,rv,err\n1,2,1\n2.3,4,1\n4.1,1,1\n7.7,3,1\n")
    command = ["evidence", str(tmp_path / "star.csv"), "--planets", "0", "--out", str(tmp_path / "out")]
    assert execute(command) == execute(command) == 0
