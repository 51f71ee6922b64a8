"""The pages of all of a survey's stars, in a limited number of files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fit import StarFit
from survey.api import load_weights
from survey.errors import RunError
from survey.reading.origin import listed
from survey.report.completeness import ShownCompleteness
from survey.report.packing import pack
from survey.report.pages import whole_page
from survey.report.site import STAR_PAGE, DataFolder, bundle_of, script_of
from survey.report.star_page import Link, Surroundings, star_page
from survey.report.survey_page import Overview
from survey.running.jobs import Recipe, count_points
from survey.running.runner import Progress, RunOptions, in_this_process, on_dask
from survey.store.report_folder import ReportFolder
from survey.store.run import Run

MOST_BUNDLES = 4096  # files, which a folder and a copy take well. 100,000 stars then have about 24 in each
STARS_A_WORKER = 200  # fewer pages do not repay the start of a process
MOST_WORKERS = 8  # this process reads the fits for them, which is a tenth of the work
_STAGE = "writing pages"


@dataclass(frozen=True)
class PagesJob:
    """Makes one bundle's script, wherever it runs. It has no use for a recipe."""

    bundle: int
    stars: list[tuple[StarFit, Surroundings]]

    @property
    def n_obs(self) -> int:
        return sum(count_points(fit.observations) for fit, _ in self.stars)

    def run(self, recipe: Recipe) -> tuple[int, bytes]:
        return self.bundle, script_of({fit.name: star_page(fit, around) for fit, around in self.stars})

    def give_up(self, reason: str) -> tuple[int, bytes]:
        raise RunError(f"could not write the pages of {listed([fit.name for fit, _ in self.stars])}: {reason}")


def write_star_pages(
    data: DataFolder,
    run: Run,
    overview: Overview,
    completeness: ShownCompleteness,
    options: RunOptions,
    progress: Progress | None,
) -> None:
    """Those that are there already are kept."""
    names, folder, shared = overview.names, run.folder.resolve(), run.settings
    bundles: dict[int, list[int]] = {}
    for place, name in enumerate(names):
        bundles.setdefault(bundle_of(name, _bundles(run)), []).append(place)

    def star_at(place: int) -> tuple[StarFit, Surroundings]:
        record, links = run.record(names[place]), _links(names, place, overview.statuses["flagged"])
        settings, rows = record.conditions(shared)[0], completeness.of_star(names[place])
        return record.fit, Surroundings(folder, settings, *links, rows)

    missing = [bundle for bundle in bundles if f"pages/{bundle}" not in data]
    left, report = sum(len(bundles[bundle]) for bundle in missing), progress or (lambda stage, done, total: None)
    workers = options.workers or min(left // STARS_A_WORKER, MOST_WORKERS, _cores())
    where = on_dask if left and workers > 1 else in_this_process
    with where(Recipe(shared, load_weights(None)), replace(options, workers=max(workers, 1))) as execute:
        for scripts in execute(PagesJob(bundle, [*map(star_at, bundles[bundle])]) for bundle in missing):
            for bundle, script in scripts:
                data.write_script(f"pages/{bundle}", script)
                left -= len(bundles[bundle])
                report(_STAGE, len(names) - left, len(names))


def _cores() -> int:
    from dask.system import CPU_COUNT  # which heeds a batch system's limits

    return CPU_COUNT


def write_star_frame(report: ReportFolder, data: DataFolder, run: Run, galleries: Mapping[str, str]) -> None:
    """The one HTML file that shows any star. `galleries` has the page of Matplotlib figures of each that has one."""
    packed = pack({"data": data.name, "bundles": _bundles(run), "galleries": list(galleries.items())})
    report.write(STAR_PAGE, whole_page("frame.html", title=run.folder.resolve().name, packed=packed))


def _bundles(run: Run) -> int:
    return max(min(2 * len(run), MOST_BUNDLES), 1)


def _links(names: list[str], place: int, flagged: int) -> tuple[Link | None, list[Link]]:
    """To the star before this `place`, and onwards. The first of the `names` are the `flagged` ones."""
    following = []
    if place + 1 < flagged:
        following.append(Link(f"Next to review ({place + 2:,} of {flagged:,})", names[place + 1]))
    else:
        if place + 1 < len(names):
            following.append(Link("End of the review; next star" if place + 1 == flagged else "Next", names[place + 1]))
        if 0 < flagged <= place:
            following.append(Link(f"Next to review (1 of {flagged:,})", names[0]))
    return Link("Previous", names[place - 1]) if place else None, following
