"""Shared fixtures. This file also puts its folder, and so the oracles, on the import path."""

import pytest
from hypothesis import HealthCheck, settings

from gatree import runtime

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(params=runtime.available_instruction_sets())
def instruction_set(request):
    """Run a test on each instruction set that the processor has."""
    before = runtime.instruction_set()
    runtime.use_instruction_set(request.param)
    yield request.param
    runtime.use_instruction_set(before)
