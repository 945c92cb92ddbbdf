from . import examples as examples
from .experiments.evaluation import Evaluation as Evaluation
from .experiments.evaluation import evaluate as evaluate
from .formats.reading import read as read
from .memories.diagnosis import StorageWarning as StorageWarning
from .memories.loading import load as load
from .memories.memory import Memory as Memory
from .memories.memory import store as store
from .memories.recall import Recall as Recall
from .noise import corrupt as corrupt
from .patterns import Patterns as Patterns
from .progress import show_progress as show_progress
from .quantizers import Quantizer as Quantizer

__version__: str
