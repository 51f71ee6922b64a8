"""Reading a run's results, finished or not."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fit.errors import InputError
from fit.result import StarFit
from fit.settings import Settings, StarFacts
from survey.store.catalogues import catalogue_columns, catalogue_rows, review_priority
from survey.store.export import export_draws
from survey.store.index import Index, Place
from survey.store.manifest import EMULATOR_FILE, LIGHT_EMULATOR_FILE
from survey.store.recovery import read_manifest
from survey.store.replacement import finish_interrupted_move
from survey.store.shards import SHARD_FOLDER, Document, Record, list_shards, read_documents, read_record, shard_number

if TYPE_CHECKING:
    import pandas as pd


def open_run(folder: str | os.PathLike[str]) -> "Run":
    """Open the output folder of `rvemu survey` or `rvemu fit`. Tables and draws are read when asked for.

    Args:
        folder: The folder that was given as `--out`. The run may be unfinished.
    """
    finish_interrupted_move(Path(folder))
    return Run(Path(folder))


class Run(Mapping[str, StarFit]):
    """The stars of a run that have a result, by name and in the order of the input. `open_run` gives one.

    Args:
        folder: The run's folder.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        index = Index.read(folder)
        for path in list_shards(folder):
            if shard_number(path.name) >= index.next_shard:
                for slot, document in enumerate(read_documents(path)):
                    if document["name"] in index.stars:
                        index.stars[document["name"]] = Place(path.name, slot)
        self._places = {name: place for name, place in index.stars.items() if place}
        self.pending = [name for name, place in index.stars.items() if not place]

    # Mapping's own would load every star's draws.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> StarFit:
        return self.record(name).fit

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}: {len(self):,} stars done, {len(self.pending):,} to go)"

    def _repr_html_(self) -> str:
        columns = ["star", "status", "flags", "n_obs", "n_planets", "model", "rhat", "ess"]
        if self.stars["n_fluxes"].notna().any():
            columns[4:5] = ["n_fluxes", "route", *["n_planets"] * bool(self.stars["n_planets"].any())]
        if self.stars["n_positions"].notna().any():
            columns[4:4] = ["n_positions", "astrometry"]
        return self.stars[columns].to_html(index=False, max_rows=20, na_rep="", show_dimensions=True)

    @property
    def settings(self) -> Settings:
        """Those that the stars share. `as_fitted` has each star's."""
        return Settings.from_dict(self.manifest.settings)

    @property
    def emulator_path(self) -> Path:
        """The run's own copy of the weights."""
        return self.folder / EMULATOR_FILE

    @property
    def light_emulator_path(self) -> Path | None:
        """Its copy of the light curve's weights. A run from before light curves were fitted has none."""
        return self.folder / LIGHT_EMULATOR_FILE if self.manifest.light_emulator else None

    @cached_property
    def stars(self) -> "pd.DataFrame":
        return self.table("stars")

    @cached_property
    def planets(self) -> "pd.DataFrame":
        return self.table("planets")

    @cached_property
    def binaries(self) -> "pd.DataFrame":
        return self.table("binaries")

    def table(self, name: str) -> "pd.DataFrame":
        """A catalogue.

        Args:
            name: That of its CSV file: "stars", "planets", "modes", "review" and so on.
        """
        import pandas as pd  # slow to import, and fitting one star does without

        columns = catalogue_columns()
        if name not in columns:
            raise InputError(f"there is no table {name!r}; the tables are {', '.join(columns)}")
        position = {star: number for number, star in enumerate(self)}
        rows = [row for document in self.documents() for row in catalogue_rows(name, document)]
        rows.sort(key=lambda row: (review_priority(name, row), position[str(row["star"])]))
        frame = pd.DataFrame(rows, columns=list(columns[name]))
        return frame.astype({column: float for column in frame if frame[column].isna().all()})

    def draws(self, name: str) -> dict[str, np.ndarray]:
        """A star's posterior draws, as `fit.StarFit` describes them.

        Args:
            name: The star's name.
        """
        return self[name].draws

    def export(self, name: str, path: str | os.PathLike[str]) -> None:
        """Write a star's draws to a file that `arviz.from_netcdf` opens.

        Args:
            name: The star's name.
            path: The file to write, which replaces any that is there.
        """
        export_draws(self[name], Path(path), self.manifest)

    def as_fitted(self, name: str) -> tuple[Settings, StarFacts]:
        """The settings and facts under which a star was fitted. With them, `fit.fit_star` fits the same model again.

        They include the star's own settings, and allow for what an earlier release did differently.

        Args:
            name: The star's name.
        """
        return self.record(name).conditions(self.settings)

    def record(self, name: str) -> Record:
        """A star's fit, with the rest of what it takes to repeat it.

        Args:
            name: The star's name.
        """
        shard, slot = self._places[name]
        return read_record(self.folder / SHARD_FOLDER / shard, slot)

    def documents(self) -> Iterator[Document]:
        """Every star's summary, tables and priors, a shard at a time and so in no fixed order."""
        for shard in sorted({place.shard for place in self._places.values()}):
            for slot, document in enumerate(read_documents(self.folder / SHARD_FOLDER / shard)):
                if self._places.get(document["name"]) == (shard, slot):
                    yield document
