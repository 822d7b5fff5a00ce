"""What was done with each column."""

from collections import Counter

import numpy as np

from automl.data import MISSING_CODE
from automl.predictor.evidence import Profile
from automl.predictor.result import Result
from automl.report.features import Feature, features_of
from automl.report.layout import Figure, Grid, Section
from automl.report.wording import counted, percent, shortened

_LISTED_COLUMNS = 500
_USES = {"number": "number", "category": "category", "datetime": "date", "text": "text", "ignore": "left out"}


def section(result: Result) -> Section:
    schema, profile = result.predictor.schema, result.evidence.profile
    left_out = [
        (shortened(name), _USES["ignore"], shortened(why, 200), "", "")
        for name, why in schema.dropped.items()
    ]
    features = features_of(schema)
    used = [_row(feature, profile) for feature in features[: max(_LISTED_COLUMNS - len(left_out), 250)]]
    rows = left_out[: _LISTED_COLUMNS - len(used)] + used
    kinds = Counter(feature.column.kind for feature in features)
    text = "Read as " + ", ".join(f"{_USES[kind]}: {count:,}" for kind, count in kinds.most_common()) + "."
    if left_out:
        text += f" Left out, and listed first: {len(left_out):,}."
    text += " Each candidate then encodes and fills them in its own way, as the leaderboard shows."
    if profile.rows < result.evidence.rows:
        text += f" Shares and ranges are from a random {profile.rows:,} rows."
    if len(rows) < len(schema):
        text += f" {len(rows)} are listed; schema_ has them all."
    grid = Grid(("Column", "Use", "Why", "Missing", "Usual values"), rows, (3,), 25)
    return Section("Columns", "", [Figure(counted(len(schema), "column"), text, grid)])


def _row(feature: Feature, profile: Profile) -> tuple[str, ...]:
    column = feature.column
    if column.kind == "category":
        codes, shares = profile.levels(feature.position)
        missing = shares[codes == MISSING_CODE].sum()
        commonest = [
            (code, share) for code, share in zip(codes[:4], shares, strict=False) if code != MISSING_CODE
        ]
        usual = ", ".join(
            f"{shortened(feature.spelt(code), 30)} ({percent(share)})" for code, share in commonest[:3]
        )
    else:
        quantiles = feature.quantiles(profile)
        missing, edges = float(quantiles.missing), quantiles.edges
        ends = [] if np.isnan(edges[0]) else dict.fromkeys(map(feature.spelt, edges[[0, -1]]))
        usual = " to ".join(ends) + (" characters" if ends and column.kind == "text" else "")
    why = shortened(column.reason, 200)
    return shortened(column.name), _USES[column.kind], why, percent(missing) if missing else "", usual
