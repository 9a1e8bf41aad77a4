"""Slow, obvious versions of the definitions. They share no code with the package."""

import math
from collections import Counter
from itertools import combinations, pairwise, product

import numpy as np
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

LETTERS = "ARNDCQEGHILKMFPSTWYV"


class Ridge:
    def fit(self, x):
        self.covariance_ = np.atleast_2d(np.cov(x.T, bias=True)) + 0.1 * np.eye(x.shape[1])
        return self


def weka_bayes(x, y, new):
    classes = np.unique(y)
    scores = np.tile(np.log([(y == c).sum() + 1.0 for c in classes]), (len(new), 1))
    for column, fresh in zip(x.T, new.T, strict=True):
        p = np.ptp(column) / (len(set(column)) - 1)
        for k, c in enumerate(classes):
            own = np.rint(column[y == c] / p) * p
            gap, sd = abs(np.rint(fresh / p) * p - own.mean()), max(own.std(), p / 6)
            scores[:, k] += np.log(np.maximum(norm.sf((gap - p / 2) / sd) - norm.sf((gap + p / 2) / sd), 1e-75))
    return classes[scores.argmax(axis=1)]


def fit_predict(name, x, y, new, **settings):
    n_columns, varies = x.shape[1], np.ptp(x, axis=0) > 0
    x, new = x[:, varies], new[:, varies]
    if len(set(y)) == 1 or not varies.any():
        return np.full(len(new), np.bincount(y).argmax())
    if name == "nb-weka":
        return weka_bayes(x, y, new)
    scaler = (MinMaxScaler() if name == "svm" else StandardScaler()).fit(x)
    model = {
        "lda": LinearDiscriminantAnalysis(solver="lsqr", covariance_estimator=Ridge()),
        "nb": GaussianNB(var_smoothing=0.01),
        "svm": SVC(kernel="linear", tol=1e-5),
        "svm-rbf": SVC(gamma=1 / n_columns, tol=1e-5),
        "knn": KNeighborsClassifier(5),
    }[name].set_params(**settings)
    return model.fit(scaler.transform(x), y).predict(scaler.transform(new))


def cross_predict(name, x, y, folds, **settings):
    predicted = np.empty(len(y), dtype=int)
    for fold in np.unique(folds):
        held = folds == fold
        predicted[held] = fit_predict(name, x[~held], y[~held], x[held], **settings)
    return predicted


def plain(sequence):
    return sequence.replace("U", "C").replace("O", "K")


def lag_sum(values, lag, term):
    return sum(term(a, b) for a, b in zip(values, values[lag:], strict=False) if a is not None and b is not None)


def values_of(sequence, scale):
    return [scale.get(letter) for letter in plain(sequence)]


def mean_of(values):
    return np.mean([value for value in values if value is not None])


def autocorrelation(values, lags):
    mean = mean_of(values)
    return [lag_sum(values, lag, lambda a, b: (a - mean) * (b - mean)) / len(values) for lag in range(1, lags + 1)]


def letters_of(sequence, alphabet):
    return values_of(sequence, {residue: k for k, letter in enumerate(alphabet) for residue in letter})


def shares(letters, size):
    return [letters.count(k) / (len(letters) - letters.count(None)) for k in range(size)]


def lag_means(values, lags, term):
    return [lag_sum(values, lag, term) / max(len(values) - lag, 1) for lag in range(1, lags + 1)]


def letter_values(values, alphabet):
    z = (np.array(values) - np.mean(values)) / np.std(values)
    return [np.mean([z[LETTERS.index(residue)] for residue in letter]) for letter in alphabet]


def chou(letters, size, terms, weight):
    total = 1 + weight * sum(terms)
    return [f / total for f in shares(letters, size)] + [weight * term / total for term in terms]


def kmer(letters, size, longest):
    out = []
    for k in range(1, longest + 1):
        words = Counter(tuple(letters[i : i + k]) for i in range(len(letters) - k + 1))
        out += [words[word] / max(len(letters) - k + 1, 1) for word in product(range(size), repeat=k)]
    return out


def pseaac(letters, size, scales, lags):
    first = lag_means(letters, lags, lambda a, b: np.mean([(h[a] - h[b]) ** 2 for h in scales]))
    second = [value for h in scales[:2] for value in lag_means(letters, lags, lambda a, b, h=h: h[a] * h[b])]
    return chou(letters, size, first, 0.03) + chou(letters, size, second, 0.03)


def correlation(letters, h, lags):
    values = [None if letter is None else h[letter] for letter in letters]
    mean, n = mean_of(values), len(values)
    squares = sum((value - mean) ** 2 for value in values if value is not None)
    squares = squares if squares > 1e-18 else math.inf
    moran = [v / (squares / n) for v in lag_means(values, lags, lambda a, b: (a - mean) * (b - mean))]
    geary = [v / 2 * (n - 1) / squares for v in lag_means(values, lags, lambda a, b: (a - b) ** 2)]
    return lag_means(values, lags, lambda a, b: a * b) + moran + geary


def order(letters, alphabet, tables, lags):
    def distance(table, a, b):
        return np.mean([table[LETTERS.index(x)][LETTERS.index(y)] for x in alphabet[a] for y in alphabet[b]])

    taus = [lag_means(letters, lags, lambda a, b, table=table: distance(table, a, b) ** 2) for table in tables]
    return taus[0] + taus[1] + chou(letters, len(alphabet), taus[0], 0.01) + chou(letters, len(alphabet), taus[1], 0.01)


def rctd(letters, size):
    n, pairs = len(letters), Counter(pairwise(letters))
    out = shares(letters, size) + [(pairs[a, b] + pairs[b, a]) / max(n - 1, 1) for a, b in combinations(range(size), 2)]
    for k in range(size):
        places = [i + 1 for i, letter in enumerate(letters) if letter == k]
        out += [places[max(1, math.floor(len(places) * q / 4 + 0.5)) - 1] / n if places else 0 for q in range(5)]
    return out


def position(letters, size):
    out = []
    for k in range(size):
        places = [i for i, letter in enumerate(letters) if letter == k]
        gaps = np.diff([*places, places[0] + len(letters)]) if len(places) > 1 else np.zeros(1)
        out.append(gaps.mean() / gaps.std() if gaps.std() else 0)
    return out


def discretise(column):
    if len(set(column)) <= 5:
        return np.unique(column, return_inverse=True)[1]
    cuts = [sorted(column)[math.floor(len(column) * m / 5 + 0.5) - 1] for m in range(1, 6)]
    return np.array([sum(cut < value for cut in cuts) for value in column])


def bits(a, b):
    return mutual_info_score(a, b) / math.log(2)


def information_tables(columns, y):
    """f[i], R[i, j], I(X_i, X_j; Y) and I(X_i; Y | X_j)."""
    f = np.array([bits(a, y) for a in columns])
    redundancy = np.array([[bits(a, b) for b in columns] for a in columns])
    joint = np.array([[bits(100 * a + b, y) for b in columns] for a in columns])
    conditional = np.array(
        [[sum((b == v).mean() * bits(a[b == v], y[b == v]) for v in set(b)) for b in columns] for a in columns]
    )
    return f, redundancy, joint, conditional


def greedy_information(method, tables):
    f, redundancy, joint, conditional = tables
    criterion = {
        "maxrel": lambda i, s: f[i],
        "minred": lambda i, s: -redundancy[i, s].mean(),
        "mrmr": lambda i, s: f[i] - redundancy[i, s].mean(),
        "miq": lambda i, s: f[i] / redundancy[i, s].mean(),
        "mrmtr": lambda i, s: joint[i, s].sum(),
        "cmim": lambda i, s: conditional[i, s].min(),
        "cife": lambda i, s: conditional[i, s].sum() - (len(s) - 1) * f[i],
    }[method]
    chosen = [int(f.round(10).argmax())]
    while len(chosen) < len(f):
        chosen.append(max((i for i in range(len(f)) if i not in chosen), key=lambda i: round(criterion(i, chosen), 10)))
    return chosen


def relieff(x, y):
    x, weights, priors = x / np.ptp(x, axis=0), np.zeros(x.shape[1]), np.bincount(y) / len(y)
    for i, row in enumerate(x):
        for c, prior in enumerate(priors):
            gaps = abs(x[(y == c) & (np.arange(len(y)) != i)] - row)
            if len(gaps):
                nearest = gaps[np.argsort(gaps.sum(axis=1), kind="stable")[:10]].mean(axis=0)
                weights += nearest * (-1 if c == y[i] else prior / (1 - priors[y[i]]))
    return weights / len(y)


def rfe(x, y, kernel):
    x, left, dropped, gamma = StandardScaler().fit_transform(x), list(range(x.shape[1])), [], 1 / x.shape[1]

    def energy(vectors, beta):
        if kernel == "linear":
            return beta @ vectors @ vectors.T @ beta
        return beta @ np.exp(-gamma * ((vectors[:, None] - vectors) ** 2).sum(axis=2)) @ beta

    while left:
        worth = np.zeros(len(left))
        for pair in combinations(np.unique(y), 2):
            rows = np.isin(y, pair)
            svm = SVC(kernel=kernel, gamma=gamma, tol=1e-5).fit(x[rows][:, left], y[rows])
            vectors, beta = svm.support_vectors_, svm.dual_coef_[0]
            worth += [energy(vectors, beta) - energy(np.delete(vectors, k, axis=1), beta) for k in range(len(left))]
        dropped.insert(0, left.pop(worth.argmin()))
    return dropped
