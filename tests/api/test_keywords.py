"""A flag that a message names works as a keyword."""

from dataclasses import fields

import numpy as np
import pytest

from symneural.data import ReadOptions
from symneural.keywords import flag_values, training_arguments
from symneural.training import CLASSIFICATION_ARGUMENTS, parse_arguments


def test_the_opposite_of_a_flag_is_a_keyword(tmp_path):
    flags = parse_arguments(
        CLASSIFICATION_ARGUMENTS, ["--output_dir", str(tmp_path), "--no_header", "--no_ramp_priors"]
    )
    keywords = training_arguments({"output_dir": tmp_path, "no_header": True, "no_ramp_priors": True})
    assert keywords[:2] == flags[:2] and not keywords[0].ramp_priors and not keywords[1].header
    assert flag_values({"no_header": False}, fields(ReadOptions)) == {"header": True}


@pytest.mark.parametrize(
    ("keywords", "message"), [({"no_header": True, "header": True}, "not both"), ({"no_encoding": True}, "no option")]
)
def test_an_opposite_that_makes_no_sense_is_refused(keywords, message):
    with pytest.raises(TypeError, match=message):
        flag_values(keywords, fields(ReadOptions))


def test_numpys_scalars_become_pythons(tmp_path):
    keywords = {"output_dir": tmp_path, "seed": np.int64(3), "config_overrides": {"hidden_size": np.int64(8)}}
    model_args, _, args = training_arguments(keywords)
    assert type(args.seed) is int and model_args.config_overrides == "hidden_size=8"
