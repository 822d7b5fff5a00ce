"""A durable search that is extended, then turned into a small model with prediction intervals."""

from sklearn.datasets import load_diabetes

from automl import AutoModel

df = load_diabetes(as_frame=True).frame
train, new = df[:350], df[350:]

AutoModel(max_trials=3, cv=3, run_dir="runs/diabetes").fit(train)
AutoModel(max_trials=6, cv=3, run_dir="runs/diabetes").fit(train)  # runs only the three further trials

model = AutoModel.load("runs/diabetes")
print(model.frontier())
small = model.compact()
small.export("diabetes.onnx")

low, high = small.predict_interval(new, coverage=0.9).T
print(f"{new['target'].between(low, high).mean():.0%} of new rows lie within their 90% intervals.")
