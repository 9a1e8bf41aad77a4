"""Rank by the shape of each column, without the labels."""

from gpu_mdsfs.selectors.sample import Ranking, Sample, by_score


def standardised_moment(order: int, sample: Sample, top: int) -> Ranking:
    """Skewness for order 3 and kurtosis for order 4, from population moments."""
    centred = sample.matrix.unpadded - sample.matrix.unpadded.mean(axis=0)
    centred /= abs(centred).max(axis=0)
    squares = centred * centred
    moment = (squares * (squares if order == 4 else centred)).mean(axis=0) / squares.mean(axis=0) ** (order / 2)
    return by_score(sample.matrix.device.get(moment), top)
