"""rvemu predict"""

import argparse
import logging

from fit import InputError
from survey.commands.forecasts import add_forecast_arguments, chosen_stars, forecast_options, save
from survey.planning import predict
from survey.planning.dates import Moment
from survey.summaries.forecasts import prediction_in_words

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_forecast_arguments(parser)
    parser.add_argument(
        "--dates",
        nargs="+",
        action="extend",
        required=True,
        metavar="DATE",
        help="in UTC, as 2027-03-01T04:30; Julian dates, as 2461465.69 or MJD61465.19; or as the star's own times",
    )


def run(args: argparse.Namespace) -> int:
    import pandas as pd

    for date in args.dates:
        Moment.of(date)
    (results, names), tables = chosen_stars(args), []
    for name in names:
        try:
            tables.append(predict(results[name], args.dates, **forecast_options(args)))
        except InputError as error:
            if len(names) == 1:
                raise
            logger.warning("left out: %s", error)
        else:
            print("\n" * (len(tables) > 1) + prediction_in_words(tables[-1]), flush=True)
    if not tables:
        raise InputError("no star could be predicted")
    save(pd.concat(tables), args.out)
    return int(len(tables) < len(names))
