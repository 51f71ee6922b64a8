import os
import subprocess
import sys


def test_kernels_compile_on_many_threads_as_in_a_users_own_python():
    script = (
        "import numpy as np, emulate; from fit.model.signals.keplerian import Keplerians, Orbits\n"
        "orbits = Orbits(*np.array([0.1, 0, 0, 3, 0]).reshape(5, 1, 1))\n"
        "time = np.arange(32.0)[:, None]\n"
        "curve = Keplerians(emulate.load_emulator()).velocity(orbits, time)\n"
        "np.testing.assert_allclose(curve, 3 * np.cos(0.2 * np.pi * time), atol=1e-3)"
    )
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("JAX_", "XLA_"))}
    subprocess.run([sys.executable, "-c", script], env=environment | {"PJRT_NPROC": "4"}, check=True)
