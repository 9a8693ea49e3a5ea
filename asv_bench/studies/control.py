"""Policies of depth 3 with the defaults, each scored in 100 episodes that no search has met.

python -m asv_bench.studies.control [ENVIRONMENT ...]
"""

import argparse
from time import process_time

import gymnasium
import numpy as np

from gatree.control import Policy, evolve_policy

from .datasets import print_table

ENVIRONMENTS = ["CartPole-v1", "MountainCar-v0", "Acrobot-v1"]
#: A search's episodes have seeds below 2**31.
UNSEEN = range(2**31, 2**31 + 100)


def episode(env: gymnasium.Env, policy: Policy, seed: int) -> float:
    """Return the sum of one episode's rewards."""
    observation, total, over = env.reset(seed=seed)[0], 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
        total, over = total + float(reward), terminated or truncated
    return total


def measure(name: str) -> list[str]:
    """Return the results of the seeds 0 to 4."""
    env, threshold = gymnasium.make(name), gymnasium.spec(name).reward_threshold
    returns, leaves, seconds = [], [], []
    for seed in range(5):
        start = process_time()
        policy = evolve_policy(name, max_depth=3, random_state=seed)
        seconds.append(process_time() - start)
        returns.append(np.mean([episode(env, policy, unseen) for unseen in UNSEEN]))
        leaves.append(policy.get_n_leaves())
    return [
        name,
        f"{threshold:g}",
        ", ".join(f"{value:.1f}" for value in returns),
        f"{sum(value >= threshold for value in returns)} of 5",
        ", ".join(map(str, leaves)),
        f"{max(seconds):.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environments", nargs="*", default=ENVIRONMENTS)
    header = ["Environment", "Threshold", "Mean return by seed", "Pass", "Leaves", "Most CPU s"]
    print_table(header, [measure(name) for name in parser.parse_args().environments])


if __name__ == "__main__":
    main()
