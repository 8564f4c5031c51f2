"""Rate a battle log with a peer: peers.py arena-rank|evalica FILE. Prints what `tiltyard rate --json` would."""

import json
import math
import sys

import pandas as pd


def with_arena_rank(battles: pd.DataFrame) -> dict[str, float]:
    """Compute ratings and 95% intervals."""
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.utils.data_utils import PairDataset

    dataset = PairDataset.from_pandas(battles)
    model = BradleyTerry(n_competitors=len(dataset.competitors))
    result = model.compute_ratings_and_cis(dataset, significance_level=0.05)
    result["rating_upper"].block_until_ready()
    return dict(zip(result["competitors"], result["ratings"].tolist()))


def with_evalica(battles: pd.DataFrame) -> dict[str, float]:
    """Compute ratings alone: its intervals would need a bootstrap."""
    from evalica import Winner, bradley_terry

    winners = battles["winner"].map({"model_a": Winner.X, "model_b": Winner.Y, "tie": Winner.Draw})
    # It walks plain lists much faster than the string columns of pandas.
    result = bradley_terry(battles["model_a"].tolist(), battles["model_b"].tolist(), winners.tolist())
    return {name: 400 * math.log10(score) for name, score in result.scores.items()}


def main() -> None:
    peer, path = sys.argv[1:]
    battles = pd.read_csv(path) if path.endswith(".csv") else pd.read_json(path, lines=True)
    ratings = {"arena-rank": with_arena_rank, "evalica": with_evalica}[peer](battles)
    shift = 1000 - sum(ratings.values()) / len(ratings)
    json.dump({"models": [{"model": name, "rating": value + shift} for name, value in ratings.items()]}, sys.stdout)


if __name__ == "__main__":
    main()
