import os
import subprocess
import sys

import pytest


@pytest.mark.slow
def test_the_libraries_are_told_to_send_nothing_before_they_are_imported():
    script = """
import os, sys, zhaiyao
import pytest
from zhaiyao.models.onnx.backend import OnnxBackend
from zhaiyao.text.tokenization.pretrained import transformers

class Watch:
    def find_spec(self, name, *_):
        switches = {"onnxruntime": "ORT_DISABLE_TELEMETRY",
                    "transformers": "DISABLE_SAFETENSORS_CONVERSION"}
        if name in switches:
            print(os.environ.get(switches[name]))
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Watch())
try:
    {"onnx": lambda: OnnxBackend(b"", b""), "hub": transformers}[sys.argv[1]]()
except zhaiyao.InputError:
    pass
"""
    clean = {key: value for key, value in os.environ.items() if "DISABLE" not in key}
    for which in "onnx", "hub":
        done = subprocess.run([sys.executable, "-c", script, which], env=clean, capture_output=True)
        assert done.stdout.split() == [b"1"], done.stderr
