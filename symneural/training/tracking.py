"""Report a whole job to an experiment tracker as one run."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from transformers.integrations import is_mlflow_available


def one_tracked_run(args: Any) -> AbstractContextManager[Any]:
    """Transformers ends an MLflow run of its own with the last step, so the scores after it would open a second.

    A run that is already open it leaves open. MLflow takes the store and the experiment from the environment.
    """
    if "mlflow" not in args.report_to or args.process_index > 0 or not is_mlflow_available():
        return nullcontext()
    import mlflow

    return nullcontext() if mlflow.active_run() else mlflow.start_run(run_name=args.run_name)
