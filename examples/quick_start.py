"""Search for 20 seconds on the Wisconsin breast cancer data that scikit-learn ships."""

import tempfile
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from automl import AutoModel

train, new = train_test_split(load_breast_cancer(as_frame=True).frame, random_state=0)

model = AutoModel(metric="roc_auc", target="target", time_budget=20).fit(train)
print(model.leaderboard()[["name", "score", "seconds", "weight"]].head(10).to_string(index=False))

with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder) / "cancer.automl")
    loaded = AutoModel.load(Path(folder) / "cancer.automl")

low, high = loaded.cv_interval_
print(f"Expected AUC {loaded.cv_score_:.4f} ({low:.4f} to {high:.4f})")
print(f"AUC on new rows {roc_auc_score(new['target'], loaded.predict_proba(new)[:, 1]):.4f}")
