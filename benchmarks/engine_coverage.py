"""How often the engine's 95 % intervals hold the truth on the yardstick's surveys, over many rivers.

python benchmarks/engine_coverage.py --seeds 0 20 --replicates 5
"""

import argparse
from itertools import product

import numpy as np
from engine_yardstick import converted, yardstick


def interval(draws: np.ndarray) -> np.ndarray:
    return np.quantile(draws, [0.025, 0.975], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 20], metavar=("FIRST", "END"))
    parser.add_argument("--replicates", type=int, default=5)
    given, surveys = parser.parse_args(), yardstick("surveys")
    for kind in surveys.KINDS:
        hits, runs, widths = [], [], []
        for seed, replicate in product(range(*given.seeds), range(given.replicates)):
            problem = converted(surveys.survey(kind, replicate, seed), 0.1 if kind == "relative" else 0.0)
            found = problem.calibrate(correlated=True)
            low, high = interval(found.draws)
            hits.append((low < problem.truth) & (problem.truth < high))
            runs.append(len(found.parameters))
            if kind == "independent":
                widths.append((high - low) / np.ptp(interval(problem.exact(600)), axis=0))
        width = f", {np.mean(widths):.2f} times the exact width" if widths else ""
        print(f"{kind:12}{np.mean(hits):.1%} of {np.size(hits)} intervals, {np.mean(runs):.1f} runs{width}", flush=True)


if __name__ == "__main__":
    main()
