"""Makes a submission's randomness reproducible, including generators that it leaves unseeded."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from missingkit.course.sandbox.worker.aliases import patch_attribute

_entropy = random.Random(0)  # replaces the operating system's entropy source
_original_seed = random.Random.seed


@contextmanager
def patch_entropy() -> Iterator[None]:
    """Within this context, `seed_global_state` determines the seeds of unseeded generators."""

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        _original_seed(self, _entropy.getrandbits(128) if a is None else a, version)

    with ExitStack() as cleanup:
        cleanup.callback(random.setstate, random.getstate())
        cleanup.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        # Every NumPy generator made without a seed gets one from this function.
        patch_attribute(cleanup, np.random.bit_generator, "randbits", _entropy.getrandbits)
        patch_attribute(cleanup, random.Random, "seed", seed)
        patch_attribute(cleanup, random, "seed", vars(random)["_inst"].seed)
        yield


def seed_global_state(seed: int) -> None:
    _original_seed(_entropy, seed)
    random.seed(_entropy.getrandbits(128))
    np.random.seed(_entropy.getrandbits(32))  # noqa: NPY002
