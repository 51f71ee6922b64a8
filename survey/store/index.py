"""index.json: which stars belong to a run, and which of the stored results are theirs today."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fit.errors import InputError
from survey.store.files import write_whole

INDEX_FILE = "index.json"


class Place(NamedTuple):
    shard: str
    slot: int


@dataclass
class Index:
    """Shards numbered `next_shard` and up came after the index was written, and take precedence over it."""

    stars: dict[str, Place | None]  # None: not fitted yet
    next_shard: int = 0

    @classmethod
    def read(cls, folder: Path) -> "Index":
        path = folder / INDEX_FILE
        try:
            stored = json.loads(path.read_bytes())
            stars = {name: place and Place(*place) for name, place in stored["stars"].items()}
            return cls(stars, int(stored["next_shard"]))
        except FileNotFoundError:
            return cls({})
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path} is damaged; run the survey again to rebuild it") from None

    def write(self, folder: Path) -> None:
        write_whole(folder / INDEX_FILE, json.dumps({"next_shard": self.next_shard, "stars": self.stars}).encode())
