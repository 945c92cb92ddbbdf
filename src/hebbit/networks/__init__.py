"""The classic networks, as scikit-learn estimators."""

from hebbit.networks import activations
from hebbit.networks.adaline import Adaline
from hebbit.networks.art import ART1, FuzzyART
from hebbit.networks.autoassociator import AutoAssociator
from hebbit.networks.counterpropagation import CounterPropagation, CounterPropagationRegressor
from hebbit.networks.helmholtz import HelmholtzMachine
from hebbit.networks.mlp import MLPClassifier, MLPRegressor
from hebbit.networks.neurons import HebbianLayer, McCullochPitts
from hebbit.networks.perceptron import Perceptron
from hebbit.networks.rbf import RBFClassifier, RBFRegressor
from hebbit.networks.som import SOM
from hebbit.networks.yingyang import YingYangMixture

__all__ = [
    "ART1",
    "SOM",
    "Adaline",
    "AutoAssociator",
    "CounterPropagation",
    "CounterPropagationRegressor",
    "FuzzyART",
    "HebbianLayer",
    "HelmholtzMachine",
    "MLPClassifier",
    "MLPRegressor",
    "McCullochPitts",
    "Perceptron",
    "RBFClassifier",
    "RBFRegressor",
    "YingYangMixture",
    "activations",
]
