"""What a build was made from, so that a checkout that has moved on never runs old kernels. setup.py reads this too."""

import hashlib
from pathlib import Path

FILES = sorted(Path(__file__).with_name("src").glob("*.?pp"))


def source_hash() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in FILES)).hexdigest()[:16]
