"""PFN's experiment: one attempt at a single object in an arbitrary pose."""

import numpy as np

from regrad.bench.closed_loop import run_trial
from regrad.bench.judge import SUCCESS
from regrad.bench.trials import Setup, Trial
from regrad.sim.objects.library import Family
from regrad.sim.objects.twelve import OneObject


def is_picked(setup: Setup, family: Family, number: int) -> bool:
    """Even numbers are dropped and odd ones set down. Finding no grasp is a failure."""
    trial = Trial(setup, number, np.random.default_rng([setup.seed, number]), 1, OneObject(family))
    return run_trial(setup, trial, f"pfn_{family.__name__}_{number}", max_attempts=1).attempts == [SUCCESS]
