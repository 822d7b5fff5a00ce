"""The results file: one JSON line per run, appended as each finishes."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from pathlib import Path

Key = tuple[str, str, float]


@dataclass(frozen=True)
class Result:
    """One system on one data set. A failed run has an `error` and no measurements."""

    dataset: str
    system: str
    budget_s: float
    loss: float | None = None
    fit_s: float | None = None
    row_ms: float | None = None
    rows_per_s: int | None = None
    size_mb: float | None = None
    error: str | None = None
    # Ours only. The scores are in the metric's usual sign: AUC, not 1 - AUC.
    test_score: float | None = None
    test_se: float | None = None
    cv_score: float | None = None
    cv_interval: list[float] | None = None
    candidates: int | None = None
    first_model_s: float | None = None

    @property
    def key(self) -> Key:
        return self.dataset, self.system, self.budget_s

    def to_json(self) -> str:
        return json.dumps({name: value for name, value in asdict(self).items() if value is not None})

    @classmethod
    def from_json(cls, line: str) -> "Result":
        record = json.loads(line)
        # Some recordings spell out the fold strategy, which is now the only one we run.
        record["system"] = record["system"].removesuffix(":sequential_local")
        return cls(**{field.name: record[field.name] for field in fields(cls) if field.name in record})


def read_results(path: Path) -> list[Result]:
    results = []
    for line in path.read_text(encoding="utf-8").splitlines() if path.exists() else []:
        try:
            results.append(Result.from_json(line))
        except json.JSONDecodeError:
            continue  # Torn by an interruption, so that run happens again.
    return results


def append_result(path: Path, result: Result) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    is_torn = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
    with path.open("a", encoding="utf-8") as file:
        file.write(("\n" if is_torn else "") + result.to_json() + "\n")


def latest(results: Iterable[Result]) -> dict[Key, Result]:
    """The last word on each run: a retry replaces a failure."""
    return {result.key: result for result in results}
