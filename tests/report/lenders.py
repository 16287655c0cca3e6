"""The demo lender's columns, and a model that costs nothing."""

import numpy as np
from scipy import special
from support import DEMO_ROLES

ROLES = DEMO_ROLES | {
    "attributes": ["product", "grade", "income"],
    "exposure": "amount",
    "loss": "lost",
}


def least_squares(X_train, y_train, X_test):
    train, test = X_train.to_numpy(float), X_test.to_numpy(float)
    centre, rate = train.mean(axis=0), y_train.mean()
    weights = np.linalg.lstsq(train - centre, y_train - rate)[0] / (rate * (1 - rate))
    return special.expit(special.logit(rate) + (test - centre) @ weights)
