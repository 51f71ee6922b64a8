"""The pages of all of a survey's stars, in a limited number of files."""

from collections.abc import Mapping

from survey.report.completeness import ShownCompleteness
from survey.report.packing import pack
from survey.report.pages import whole_page
from survey.report.site import STAR_PAGE, DataFolder, bundle_of
from survey.report.star_page import Link, Surroundings, star_page
from survey.report.survey_page import Overview
from survey.running.runner import Progress
from survey.store.report_folder import ReportFolder
from survey.store.run import Run

MOST_BUNDLES = 4096  # files, which a folder and a copy take well. 100,000 stars then have about 24 in each
_STAGE = "writing pages"


def write_star_pages(
    data: DataFolder, run: Run, overview: Overview, completeness: ShownCompleteness, progress: Progress | None
) -> None:
    """Those that are there already are kept."""
    names, folder, shared, done = overview.names, run.folder.resolve(), run.settings, 0
    bundles: dict[int, list[int]] = {}
    for place, name in enumerate(names):
        bundles.setdefault(bundle_of(name, _bundles(run)), []).append(place)
    for bundle, places in bundles.items():
        if f"pages/{bundle}" not in data:
            pages = {}
            for place in places:
                record, links = run.record(names[place]), _links(names, place, overview.statuses["flagged"])
                settings, rows = record.conditions(shared)[0], completeness.of_star(names[place])
                pages[names[place]] = star_page(record.fit, Surroundings(folder, settings, *links, rows))
            data.write(f"pages/{bundle}", pages)
        done += len(places)
        if progress:
            progress(_STAGE, done, len(names))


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
