"""Run every candidate of the pool on every data set, and cache its predictions and cost.

python -m benchmarks.portfolio.record DATA_FOLDER [DATA_FOLDER ...]
"""

from automl.workers import start_workers
from benchmarks.portfolio.library import libraries, parser


def main() -> None:
    arguments = parser(__doc__).parse_args()
    with start_workers(
        None, None, ("lightgbm", "xgboost", "catboost", "sklearn.svm", "sklearn.tree")
    ) as workers:
        for library in libraries(arguments):
            print(library.name, len(library.records(workers)), "candidates", flush=True)


if __name__ == "__main__":
    main()
