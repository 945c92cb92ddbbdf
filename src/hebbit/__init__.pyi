from . import examples as examples
from . import networks as networks  # type: ignore[attr-defined, unused-ignore]
from . import optimize as optimize  # type: ignore[attr-defined, unused-ignore]
from .experiments.capacity import capacity as capacity
from .experiments.design import design as design
from .experiments.evaluation import Evaluation as Evaluation
from .experiments.evaluation import evaluate as evaluate
from .experiments.prediction import predict as predict
from .experiments.simulation import simulate as simulate
from .experiments.sweeps import sweep as sweep
from .formats.reading import read as read
from .hardware.export import export as export
from .memories.dense import dense as dense
from .memories.diagnosis import StorageWarning as StorageWarning
from .memories.linear import linear as linear
from .memories.loading import load as load
from .memories.memory import Memory as Memory
from .memories.memory import store as store
from .memories.pairs import associate as associate
from .memories.recall import Recall as Recall
from .noise import corrupt as corrupt
from .patterns import Patterns as Patterns
from .progress import show_progress as show_progress
from .quantizers import Quantizer as Quantizer

__version__: str
