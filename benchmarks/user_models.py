"""Models as users write them, given unchanged to both sides."""


def free(X_train, y_train, X_test):
    return X_test["AGE"].to_numpy()


def mean_difference(X_train, y_train, X_test):
    """Deterministic to the bit, and rounded so that there are ties."""
    train, test = (X.select_dtypes("number").astype(float).fillna(0) for X in (X_train, X_test))
    bad = y_train == 1
    direction = (train[bad].mean() - train[~bad].mean()) / (train.var() + 1)
    return sum(test[name] * direction[name] for name in test).round(2).to_numpy()


def pipeline(X_train, y_train, X_test):
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    train, test = X_train.select_dtypes("number"), X_test.select_dtypes("number")
    model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000))
    return model.fit(train, y_train).predict_proba(test)[:, 1]


def tree(X_train, y_train, X_test):
    from sklearn.tree import DecisionTreeClassifier

    train, test = X_train.select_dtypes("number"), X_test.select_dtypes("number")
    model = DecisionTreeClassifier(max_depth=6, random_state=0)
    return model.fit(train, y_train).predict_proba(test)[:, 1]
