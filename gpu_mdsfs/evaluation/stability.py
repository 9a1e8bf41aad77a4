"""How often the outer folds agree on a group."""

from collections.abc import Sequence
from typing import Any

from gpu_mdsfs.scales import Scale, twins


def stability(names: Sequence[str], credits: Sequence[dict[str, float]]) -> dict[str, float]:
    """Most stable first."""
    shares = {name: sum(credit.get(name, 0.0) for credit in credits) / len(credits) for name in names}
    return dict(sorted(shares.items(), key=lambda item: (-item[1], item[0])))


def describe_groups(
    names: Sequence[str], scales: Sequence[Scale], credits: Sequence[dict[str, float]]
) -> dict[str, Any]:
    """What each group is, and how often it or one of its twins was selected."""
    by_name, twins_of = {scale.name: scale for scale in scales}, twins(scales)
    described = {}
    for name in names:
        scale, family = by_name.get(name, Scale(name, ())), [name, *twins_of.get(name, [])]
        pooled = [min(1.0, sum(credit.get(member, 0.0) for member in family)) for credit in credits]
        described[name] = {
            "description": scale.description,
            "accession": scale.accession,
            "source": scale.source,
            "twins": family[1:],
            "dominant_residue": scale.dominant_residue if scale.values else None,
            "pooled_stability": sum(pooled) / len(pooled) if pooled else None,
        }
    return described
