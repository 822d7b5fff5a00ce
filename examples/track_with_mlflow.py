"""Send each trial to MLflow as it ends. Needs `pip install mlflow`; view with `mlflow ui`."""

import mlflow
from sklearn.datasets import load_wine

from automl import AutoModel


def track(result):
    with mlflow.start_run(run_name=result["name"], nested=True):
        mlflow.set_tags({key: result[key] for key in ("family", "features", "status")})
        mlflow.log_params(result["parameters"])
        mlflow.log_metrics({key: result[key] for key in ("score", "seconds")})


mlflow.set_tracking_uri("sqlite:///mlflow.db")
with mlflow.start_run(run_name="wine"):
    model = AutoModel(max_trials=3, callback=track).fit(load_wine(as_frame=True).frame)
    mlflow.log_metric("cv_score", model.cv_score_)
print(f"MLflow has {len(mlflow.search_runs())} runs.")
