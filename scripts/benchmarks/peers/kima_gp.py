"""kima's GP model, with up to a few planets, until its time is spent. Its reading of the results is not timed."""

import multiprocessing
import resource
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import kima
import numpy as np
from benchmarks.peers.kima import resampled
from benchmarks.worker import serve
from kima import distributions

# Of its kernels with a period, this has the lowest rank.
KERNEL = "spleaf_sho"
RUN = {"num_threads": 1, "num_particles": 1, "new_level_interval": 10_000, "save_interval": 500, "thread_steps": 100}


def build(time: np.ndarray, rv: np.ndarray, error: np.ndarray, planets: int) -> kima.GPmodel:
    model = kima.GPmodel(fix=False, npmax=planets, data=kima.RVData(time, rv, error, units="ms"))
    model.kernel = getattr(kima.GP.KernelType, KERNEL)
    amplitude, planet = distributions.ModifiedLogUniform(np.median(error), np.ptp(rv)), model.conditional
    planet.Pprior, planet.Kprior = distributions.LogUniform(0.5, np.ptp(time)), amplitude
    planet.eprior = distributions.Kumaraswamy(0.867, 3.03)
    model.Jprior = model.eta1_prior = amplitude
    model.eta3_prior, model.Q_prior = distributions.LogUniform(5, 90), distributions.LogUniform(0.6, 30)
    return model


def sample(model: kima.GPmodel, seconds: float) -> None:
    """kima has no time limit of its own, so a timer of CPU time ends this process."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    kima.run(model, steps=2**31 - 1, seed=1, print_thin=1000, **RUN)


def turns(time: np.ndarray, rv: np.ndarray, error: np.ndarray, planets: int, seconds: int) -> Iterator[dict[str, Any]]:
    run = multiprocessing.get_context("fork").Process(target=sample, args=(build(time, rv, error, planets), seconds))
    run.start()
    run.join()
    if run.exitcode != -signal.SIGPROF:
        raise RuntimeError(f"kima ended before its time, with code {run.exitcode}")
    saved = {path: path.read_text().split("\n")[:-1] for path in map(Path, ("sample.txt", "sample_info.txt"))}
    whole = min(map(len, saved.values()))  # it may have been ended in the middle of a save
    for path, lines in saved.items():
        path.write_text("\n".join(lines[:whole]) + "\n")

    slots = {name: [f"{column}{n}" for n in range(planets)] for name, column in (("period", "P"), ("k", "K"))}
    answer = resampled(slots | {"jitter": "extra_sigma", "rotation_period": "eta3", "planets": "Np"})
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    steps = {"steps": (whole - 1) * RUN["save_interval"], "levels": len(np.loadtxt("levels.txt", ndmin=2))}
    yield answer | steps | {"seconds": usage.ru_utime + usage.ru_stime}


if __name__ == "__main__":
    serve(turns)
