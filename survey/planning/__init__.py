"""The next observing run: velocities at given dates, and the nights and stars that would teach most."""

from survey.planning.plans import plan_velocities, rank_nights, rank_stars
from survey.planning.predictions import predict
from survey.planning.sky import Site

__all__ = ["Site", "plan_velocities", "predict", "rank_nights", "rank_stars"]
