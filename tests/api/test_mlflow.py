"""MLflow, on a store in a local folder."""

import os

import pytest
from tiny import assert_results_close, request_rows

import symneural

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # it is read on import
mlflow = pytest.importorskip("mlflow")
pytestmark = pytest.mark.filterwarnings("ignore::symneural.messages.ModelWarning")
ROWS = list(request_rows(16))


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "store").as_uri())
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")


def runs():
    mlflow.flush_async_logging()
    return mlflow.search_runs(search_all_experiments=True, output_format="list")


def test_a_command_is_one_finished_run_with_its_final_scores(cli, tiny_flags, requests_file, tmp_path):
    data = ["--train_file", requests_file, "--validation_file", requests_file, "--output_dir", tmp_path / "out"]
    cli("train", *data, *tiny_flags, "--max_steps", 1, "--report_to", "mlflow", "--run_name", "first")
    [run] = runs()
    assert (run.info.run_name, run.info.status) == ("first", "FINISHED")
    assert {"train_loss", "eval_micro_f1"} <= set(run.data.metrics)


def test_a_pipeline_is_logged_in_the_callers_run_and_loads_again(encoder_folder):
    with mlflow.start_run():
        explain = symneural.train(ROWS, ROWS, model_name_or_path=encoder_folder, max_steps=1, report_to="mlflow")
        logged = mlflow.transformers.log_model(explain, name="model", pip_requirements=["symneural"])
    assert len(runs()) == 1
    loaded = mlflow.transformers.load_model(logged.model_uri)
    assert_results_close(loaded("play jazz", top_k=None), explain("play jazz", top_k=None))
