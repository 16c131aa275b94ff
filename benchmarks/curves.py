"""Learning curves of small scikit-learn networks, one for each cell of a grid. They are trained once, and cached."""

import itertools
import json
import math
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets, metrics
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

DATA_SETS = ("digits", "breast_cancer", "diabetes")
EPOCHS = 30
GRID = {
    "LR": [10 ** (-4 + step / 2) for step in range(9)],
    "DECAY": [10.0**power for power in range(-4, 1)],
    "WIDTH": [8, 24, 72],
    "BATCH": [32, 128],
}
CELLS = list(itertools.product(*GRID.values()))
_CACHE = Path(__file__).with_name(".curves_cache")
_DIVERGED = 1e6


def curves_of(data_set: str) -> dict[tuple[float, ...], list[float]]:
    """Each cell's validation loss after each epoch."""
    path = _CACHE / f"{data_set}.json"
    if not path.exists():
        _CACHE.mkdir(exist_ok=True)
        path.write_text(json.dumps([_train(data_set, *cell) for cell in CELLS]))
    return dict(zip(CELLS, json.loads(path.read_text()), strict=True))


def _train(data_set: str, rate: float, decay: float, width: int, batch: int) -> list[float]:
    inputs, targets = getattr(datasets, f"load_{data_set}")(return_X_y=True)
    is_regression = data_set == "diabetes"
    if is_regression:
        targets = (targets - targets.mean()) / targets.std()
    x, held_x, y, held_y = train_test_split(inputs, targets, test_size=0.3, random_state=0)
    scaler = StandardScaler().fit(x)
    x, held_x = scaler.transform(x), scaler.transform(held_x)
    model = (MLPRegressor if is_regression else MLPClassifier)(
        hidden_layer_sizes=(width,),
        learning_rate_init=rate,
        alpha=decay,
        batch_size=batch,
        random_state=np.random.RandomState(0),
    )
    losses = []
    with warnings.catch_warnings(action="ignore"):
        for _ in range(EPOCHS):
            if is_regression:
                loss = metrics.mean_squared_error(held_y, model.partial_fit(x, y).predict(held_x))
            else:
                loss = metrics.log_loss(held_y, model.partial_fit(x, y, classes=np.unique(y)).predict_proba(held_x))
            losses.append(float(loss) if math.isfinite(loss) else _DIVERGED)
    return losses
