"""Model families. Each imports its library on first use."""

from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch
from automl.families.catboost import CatBoost
from automl.families.factorisation import Factorisation
from automl.families.forests import ExtraTrees, RandomForest
from automl.families.kernel_ridge import KernelRidge
from automl.families.lightgbm import LightGBM
from automl.families.linear import Linear
from automl.families.linear_boost import LinearBoost
from automl.families.naive_bayes import NaiveBayes
from automl.families.neighbours import Neighbours
from automl.families.network import NeuralNet
from automl.families.online import FactorisationMachine, Ftrl, Pegasos
from automl.families.prior import Prior
from automl.families.rankers import CatBoostRanker, LightGBMRanker, XGBoostRanker
from automl.families.segmented import Segmented
from automl.families.sparse_linear import SparseLinear
from automl.families.svm import SupportVectors
from automl.families.xgboost import XGBoost

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        LightGBM(),
        XGBoost(),
        CatBoost(),
        RandomForest(),
        ExtraTrees(),
        Linear(),
        LinearBoost(),
        NeuralNet(),
        KernelRidge(),
        SupportVectors(),
        Neighbours(),
        Prior(),
        Ftrl(),
        FactorisationMachine(),
        Pegasos(),
        Factorisation(),
        Segmented(),
        LightGBMRanker(),
        XGBoostRanker(),
        CatBoostRanker(),
        SparseLinear(),
        NaiveBayes(),
    )
}

__all__ = ["FAMILIES", "Family", "Model", "Path", "Shape", "Snapshots", "TrainingSet", "Watch"]
