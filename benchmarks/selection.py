"""The time and memory of choosing an ensemble from many saved predictions, on generated ones.

python -m benchmarks.selection --candidates 5000 --rows 100000
"""

import argparse
import resource
import time

import numpy as np

from automl import AutoModel
from automl.data import prepare
from automl.ensemble.blending import Blender, Entry
from automl.search.case import Draft
from benchmarks.workloads import generate

FAMILIES = 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--candidates", type=int, default=5000)
    parser.add_argument("--rows", type=int, default=100_000)
    args = parser.parse_args()
    request = AutoModel()._request()
    dataset = prepare(generate(args.rows, 10, seed=0), None, request.roles)
    problem, rng = Draft.of(request, dataset).posed(request, (5, 1)).problem, np.random.default_rng(0)
    signal = (2 * dataset.y - 1 + rng.normal(0, 1.5, args.rows)).astype(np.float32)
    entries = []
    for number in range(args.candidates):
        scores = signal + rng.uniform(0.5, 2) * rng.standard_normal(args.rows, np.float32)
        entries.append(Entry(number, str(number % FAMILIES), True, (1 / (1 + np.exp(-scores)))[:, None]))

    started, blender = time.perf_counter(), Blender(problem.labels, problem.scorer, problem.folds, 0)
    blend = blender.blend(entries)
    selected = time.perf_counter()
    score = blender.score(blender.cross_fitted(entries))
    print(f"- Selection: {selected - started:.1f} s, {len(blend.weights)} members")
    print(f"- With the five further selections of the honest score: {time.perf_counter() - started:.1f} s")
    print(f"- AUC {score:.4f}, against {blender.score(min(entries, key=blender.loss).prediction):.4f} alone")
    print(f"- Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
