"""Train, score and run sequence-to-sequence text models, from a spreadsheet, on a CPU.

Names are imported on first use, so that `--help` and `score` never wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zhaiyao.errors import InputError as InputError
    from zhaiyao.inference.loading import load as load
    from zhaiyao.inference.neural import Model as Model
    from zhaiyao.inference.predictor import Predictor as Predictor
    from zhaiyao.metrics.rouge import rouge as rouge
    from zhaiyao.metrics.scoring import bleu as bleu
    from zhaiyao.results.display import as_html as as_html
    from zhaiyao.server.running import serve as serve
    from zhaiyao.server.workbench.running import app as app
    from zhaiyao.workflows.cache import cache as cache
    from zhaiyao.workflows.check import check as check
    from zhaiyao.workflows.compare import compare as compare
    from zhaiyao.workflows.demo import demo as demo
    from zhaiyao.workflows.evaluate import evaluate as evaluate
    from zhaiyao.workflows.export import export as export
    from zhaiyao.workflows.fill import fill as fill
    from zhaiyao.workflows.generate import generate as generate
    from zhaiyao.workflows.predict import predict as predict
    from zhaiyao.workflows.score import score as score
    from zhaiyao.workflows.split import split as split
    from zhaiyao.workflows.tokens import tokens as tokens
    from zhaiyao.workflows.train import train as train

__version__ = "0.1.0"

_HOMES = {
    "InputError": "errors",
    "Model": "inference.neural",
    "Predictor": "inference.predictor",
    "app": "server.workbench.running",
    "as_html": "results.display",
    "bleu": "metrics.scoring",
    "cache": "workflows.cache",
    "check": "workflows.check",
    "compare": "workflows.compare",
    "demo": "workflows.demo",
    "evaluate": "workflows.evaluate",
    "export": "workflows.export",
    "fill": "workflows.fill",
    "generate": "workflows.generate",
    "load": "inference.loading",
    "predict": "workflows.predict",
    "rouge": "metrics.rouge",
    "score": "workflows.score",
    "serve": "server.running",
    "split": "workflows.split",
    "tokens": "workflows.tokens",
    "train": "workflows.train",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*_HOMES, "__version__"]
