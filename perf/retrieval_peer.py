"""What a careful researcher would script: pandas and pytrec_eval, with no checks or intervals."""

import json
import sys

import numpy as np
import pandas as pd
import pytrec_eval

MEASURES = {"map", "recall.1,3,5,10"}


def nested(rows: pd.DataFrame, column: str) -> dict[str, dict[str, float]]:
    names = np.array([str(shot) for shot in range(rows["shot"].max() + 1)], object)
    shots, values = names[rows["shot"].to_numpy()], rows[column].to_numpy()
    return {
        f"{user} {video}": dict(zip(shots[places], values[places].tolist(), strict=True))
        for (user, video), places in rows.groupby(["user_id", "video_id"]).indices.items()
    }


def evaluate(scores: pd.DataFrame, labels: pd.DataFrame) -> dict[str, float]:
    evaluator = pytrec_eval.RelevanceEvaluator(nested(labels, "label"), MEASURES)
    means = pd.DataFrame(evaluator.evaluate(nested(scores, "score")).values()).mean()
    return {key.replace("_", "@"): value for key, value in means.items()}


if __name__ == "__main__":
    path, labels = sys.argv[1:]
    ids = {"user_id": str, "video_id": str}
    scores = pd.read_csv(path, dtype=ids) if path.endswith(".csv") else pd.read_parquet(path)
    print(json.dumps(evaluate(scores, pd.read_parquet(labels))))
