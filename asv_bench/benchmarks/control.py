"""A policy for Gymnasium's CartPole."""

from typing import ClassVar

import gymnasium

from gatree.control import evolve_policy

from .common import SIZES

LONGEST_EPISODE = 500


class Control:
    EFFORTS: ClassVar = {"small": 0.01, "large": 1}
    param_names, params = ["size"], [SIZES]

    def evolve(self, size):
        return evolve_policy("CartPole-v1", effort=self.EFFORTS[size], random_state=0)

    def time_evolve(self, size):
        self.evolve(size)

    def peakmem_evolve(self, size):
        self.evolve(size)

    def track_steps_lost(self, size):
        """The mean steps that ten fresh episodes fall short of the longest."""
        policy, env, steps = self.evolve(size), gymnasium.make("CartPole-v1"), 0
        for seed in range(10):
            observation, ends = env.reset(seed=seed)[0], []
            while not any(ends):
                observation, _, *ends, _ = env.step(policy.act(observation))
                steps += 1
        return LONGEST_EPISODE - steps / 10

    track_steps_lost.unit = "steps"
