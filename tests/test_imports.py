"""What an import may load."""

import subprocess
import sys

import pytest


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.strip()


def test_the_readers_load_no_torch():
    assert run("import sys, symneural.data; print({'torch', 'transformers'} & set(sys.modules))") == "set()"


def test_the_numpy_parts_work_where_torch_is_not_installed():
    code = """
import sys
sys.modules["torch"] = sys.modules["transformers"] = None
from modeling_symneural.label_trees import decoding
from modeling_symneural.label_trees import explanation
from modeling_symneural.structures.chart import plan_charts
from modeling_symneural.text import tokenizing, words
print(plan_charts([[0, 1]], 2).num_cells)
"""
    assert run(code) == "6"


REGISTERED = """
from transformers import AutoConfig
from transformers.pipelines import get_supported_tasks
print(type(AutoConfig.for_model("symneural")).__module__, "span-explanation" in get_supported_tasks())
"""


def test_the_tools_and_the_numpy_parts_load_no_torch():
    code = """
import sys, symneural.serving.app, symneural.serving.server, symneural.runtime.pipeline
print({"torch", "transformers"} & set(sys.modules))
"""
    assert run(code) == "set()"


@pytest.mark.parametrize(
    "imports",
    [
        "transformers, modeling_symneural",
        "modeling_symneural, peft",  # Transformers comes in the midst of another library's import
        "modeling_symneural.hub.checkpoint_base",  # and in the midst of a module that the classes need
    ],
)
def test_the_classes_are_registered_in_any_order_of_imports(imports):
    assert run(f"import {imports}{REGISTERED}") == "modeling_symneural.classifier.configuration_symneural True"
