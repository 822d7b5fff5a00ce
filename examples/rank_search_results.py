"""Learn to order a shop's search results from graded relevance, then list each new search's top three."""

import numpy as np
import pandas as pd

from automl import AutoModel


def searches(count: int, seed: int) -> pd.DataFrame:
    """Fifteen products for each search. Bargain hunters like low prices; the others like good reviews."""
    rng = np.random.default_rng(seed)
    rows = 15 * count
    results = pd.DataFrame(
        {
            "search": np.repeat([f"search {seed}-{n}" for n in range(count)], 15),
            "bargain_hunter": np.repeat(rng.random(count) < 0.4, 15),
            "title_match": rng.random(rows).round(2),
            "price": rng.lognormal(3, 0.7, rows).round(2),
            "stars": rng.uniform(2, 5, rows).round(1),
        }
    )
    taste = np.where(results["bargain_hunter"], 3 - np.log(results["price"]), results["stars"] - 3.5)
    appeal = 3 * results["title_match"] + taste + rng.normal(0, 0.5, rows)
    return results.assign(relevance=np.digitize(appeal, [2, 2.8, 3.5]))


train, new = searches(200, seed=0), searches(100, seed=1)

model = AutoModel(metric="ndcg@10", target="relevance", group="search", time_budget=None, max_trials=3)
model.fit(train)

low, high = model.cv_interval_
print(f"Expected NDCG@10 {model.cv_score_:.3f} ({low:.3f} to {high:.3f})")
for metric, score in model.evaluate(new).items():
    print(f"{metric} on new searches {score:.3f}")
print(model.rank(new, k=3).head(6).to_string())
