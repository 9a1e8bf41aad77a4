"""The settings from which families are built."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpu_mdsfs.errors import InputError, require_known

MOST_LAGS = 1000


@dataclass(frozen=True)
class FeatureOptions:
    features: str = "autocorrelation"
    scales: str | Sequence[str] = "paper30"
    lags: int = 20
    profile: str = "none"
    alphabet: str = "full"
    kmer: int = 2
    order_lags: int = 10
    pseaac_type: str = "both"
    pseaac_scales: str | Sequence[str] = "ARGP820103,BEGF750102,BHAR880101"
    correlation_scales: str | Sequence[str] = "ARGP820103"
    pssm_transform: str = "raw"
    groups: str | None = None

    def __post_init__(self) -> None:
        for option, value, most in (
            ("lags", self.lags, MOST_LAGS),
            ("order-lags", self.order_lags, MOST_LAGS),
            ("kmer", self.kmer, 5),
        ):
            if not 1 <= value <= most:
                raise InputError(f"--{option} must be from 1 to {most}, not {value}")
        require_known("--profile", self.profile, ("none", "consensus", "mean"))
        require_known("--pseaac-type", self.pseaac_type, ("1", "2", "both"))
        require_known("--pssm-transform", self.pssm_transform, ("raw", "logistic"))
