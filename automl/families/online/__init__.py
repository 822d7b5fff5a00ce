"""Families that learn a row at a time on hashed levels. Training imports Numba; prediction does not."""

from automl.families.online.base import Learner, OnlineFamily
from automl.families.online.ftrl import FactorisationMachine, Ftrl
from automl.families.online.pegasos import Pegasos

__all__ = ["FactorisationMachine", "Ftrl", "Learner", "OnlineFamily", "Pegasos"]
