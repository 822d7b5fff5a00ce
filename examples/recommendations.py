"""From ratings to each user's top ten, on generated film ratings."""

import numpy as np
import pandas as pd

from automl import AutoModel

rng = np.random.default_rng(0)
n_viewers, n_films = 300, 120
genres = rng.choice(["comedy", "drama", "horror", "western"], n_films)
taste = rng.normal(0, 0.6, (n_viewers, 3)) @ rng.normal(0, 0.6, (3, n_films))
liking = 3 + rng.normal(0, 0.4, (n_viewers, 1)) + rng.normal(0, 0.5, n_films) + taste
viewer, film = np.nonzero(rng.random(liking.shape) < 0.25)
ratings = pd.DataFrame(
    {
        "viewer": viewer,
        "film": [f"film-{number}" for number in film],
        "genre": genres[film],
        "stars": np.clip(np.rint(rng.normal(liking[viewer, film], 0.5)), 1, 5),
    }
)

# It finds the two id columns itself. On real data, replace these limits with a time_budget.
limits = {"time_budget": None, "max_trials": 3, "cv": "holdout", "families": ["factorisation", "lightgbm"]}
model = AutoModel(metric="rmse", target="stars", **limits).fit(ratings)
print(model.leaderboard()[["name", "score", "weight"]].to_string(index=False))

top = model.recommend(ratings, k=10)
print(top.head(10).to_string(index=False))
print(model.recommend(ratings, k=3, users=[1000]).to_string(index=False))  # someone new

true_liking = liking[top["viewer"], top["film"].str.removeprefix("film-").astype(int)]
print(f"Viewers would give their top ten {true_liking.mean():.1f} stars, and any film {liking.mean():.1f}")
