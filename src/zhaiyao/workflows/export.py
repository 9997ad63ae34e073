"""`export`: convert a model to ONNX, which runs without torch."""

import copy
from importlib import metadata
from pathlib import Path

import torch

from zhaiyao.errors import InputError, import_extra
from zhaiyao.i18n import _, join_sentences
from zhaiyao.inference.loading import ModelLike, load_trained
from zhaiyao.inference.neural import Model
from zhaiyao.io.atomic import has_other_files, locked_folder, overwrite_advice, write_atomically
from zhaiyao.io.permissions import as_private_as
from zhaiyao.models.onnx.backend import START_GRAPH, STEP_GRAPH
from zhaiyao.store.files import WEIGHTS
from zhaiyao.store.model_folder import EXPORTED, read_config_or_empty, save_model

REQUIREMENTS = "requirements.txt"


def export(
    model: ModelLike, out: str | Path, *, int8: bool = False, overwrite: bool = False
) -> Model:
    """Write a model as ONNX to the folder `out`, and return the exported model.

    With `int8`, its large matrix products are dynamically quantized.
    """
    for module in "onnx", "onnxscript", "onnxruntime":
        import_extra(module, "export")
    from zhaiyao.models.onnx.export import export_graphs
    from zhaiyao.models.onnx.quantization import quantize

    trained, path = load_trained(model, "cpu"), Path(out)
    network = trained.network
    if trained.settings.model.family.is_pretrained:
        raise InputError(
            _("{name} is built on a pretrained model, and cannot be exported.", name=trained.name)
        )
    _check_free(path, overwrite)
    with as_private_as([Path(trained.name, WEIGHTS)]), locked_folder(path), torch.no_grad():
        graphs = export_graphs(copy.deepcopy(network).cpu())
        for graph in graphs if int8 else ():
            quantize(graph)
        parts = dict(
            zip((START_GRAPH, STEP_GRAPH), (g.SerializeToString() for g in graphs), strict=True)
        )
        save_model(path, trained.record, parts, {EXPORTED: "int8" if int8 else "fp32"})
        write_atomically(path / REQUIREMENTS, _requirements().encode())
    return load_trained(path)


def _check_free(path: Path, overwrite: bool) -> None:
    if EXPORTED in read_config_or_empty(path):
        if not overwrite:
            raise InputError(
                join_sentences(_("{path} already contains a model.", path=path), overwrite_advice())
            )
    elif path.is_file() or has_other_files(path):
        raise InputError(
            _("{path} exists and contains no exported model. Name a new folder.", path=path)
        )


def _requirements() -> str:
    """Return the libraries that zhaiyao needs to run and to serve an exported model."""
    listed = (line.partition(";") for line in metadata.requires("zhaiyao") or ())
    needed = {
        library: None
        for library, _separator, extra in listed
        if not extra or "serve" in extra or library.startswith("onnxruntime")
        if not library.startswith(("torch", "tensorboard"))
    }
    return "".join(f"{library}\n" for library in needed)
