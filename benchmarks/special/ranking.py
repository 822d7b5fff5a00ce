"""Ranking on LightGBM's lambdarank example, beside a default LGBMRanker. scikit-learn does the scoring."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRanker
from sklearn.metrics import ndcg_score

from automl import AutoModel


def mean_ndcg(queries: pd.Series, relevance: pd.Series, scores: np.ndarray) -> float:
    lists = pd.DataFrame({"query": queries, "relevance": relevance, "score": scores}).groupby("query")
    return float(
        np.mean([ndcg_at_10(one["relevance"].to_numpy(), one["score"].to_numpy()) for _, one in lists])
    )


def ndcg_at_10(relevance: np.ndarray, scores: np.ndarray) -> float:
    return ndcg_score([relevance], [scores], k=10) if len(scores) > 1 else float(relevance[0] > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds lambdarank/.")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--only", choices=["lambdarank"])
    parser.add_argument("--peer-python", help="Not used: the peer is LightGBM.")
    arguments = parser.parse_args()

    folder = arguments.data / "lambdarank"
    about = json.loads((folder / "about.json").read_text())
    target, group = about["target"], about["group"]
    train, test = (pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    features = train.columns.drop([target, group])

    by_query = train.sort_values(group, kind="stable")
    sizes = by_query.groupby(group).size()
    peer = LGBMRanker(verbose=-1).fit(by_query[features], by_query[target], group=sizes)
    theirs = mean_ndcg(test[group], test[target], peer.predict(test[features]))
    print(f"lambdarank: default LGBMRanker NDCG@10 {theirs:.4f}", flush=True)

    started = time.monotonic()
    model = AutoModel("ndcg@10", target=target, group=group, time_budget=arguments.budget, verbose=False)
    model.fit(train)
    seconds, scores = time.monotonic() - started, model.predict(test)
    ours = mean_ndcg(test[group], test[target], scores)
    print(f"lambdarank: automl NDCG@10 {ours:.4f} on {test[group].nunique()} queries in {seconds:.1f} s")
    print(f"  evaluate() gives {model.evaluate(test)['ndcg@10']:.4f}. Validation: {model._result.summary()}")
    weights = model.leaderboard().groupby("family")["weight"].sum()
    print("  weights:", weights[weights > 0].round(2).to_dict())


if __name__ == "__main__":
    main()
