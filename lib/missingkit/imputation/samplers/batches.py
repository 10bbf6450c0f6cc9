"""Divide the chains into batches that fit in the cache, and run several batches at once.

Each batch has its own random stream, so the draws do not depend on the number of cores.
"""

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import nullcontext
from itertools import batched
from threading import Lock

import numpy as np

from missingkit._utils.progress import track_progress
from missingkit._utils.threads import Mapper, count_cores, open_thread_pool
from missingkit.imputation.encoding import EncodedData
from missingkit.imputation.plan import Step
from missingkit.imputation.samplers.chains import Chains

BATCH_CELLS = 400_000  # the largest design matrix of chains that run together
MAX_CONCURRENT_CELLS = 50_000_000  # in the design matrices of all threads


class Batches:
    """The ``chains`` of each batch. Successive groups of batches reuse the design matrices."""

    def __init__(
        self,
        encoded: EncodedData,
        steps: list[Step],
        m: int,
        shares_design: bool,
        rng: np.random.Generator,
    ) -> None:
        design_cells = len(encoded.data) * encoded.variable_count
        size = min(m, max(1, BATCH_CELLS // (len(encoded.data) if shares_design else design_cells)))
        counts = [min(size, m - start) for start in range(0, m, size)]
        streams = [rng]
        if len(counts) > 1:
            streams = np.random.default_rng(rng.integers(2**63)).spawn(len(counts))
        self.thread_count = 1
        if len(counts) > 1 and all(step.method.is_thread_safe for step in steps):
            limit = max(1, MAX_CONCURRENT_CELLS // design_cells)
            self.thread_count = min(count_cores(), len(counts), limit)
        # So that no thread is idle, five batches on two threads form groups of three and two.
        self.group_size = math.ceil(len(counts) / (len(counts) // self.thread_count))
        designs = [encoded.build_design(1 if shares_design else size)]
        designs += [designs[0].copy() for _ in range(self.group_size - 1)]
        self.chains = [
            Chains(encoded, designs[index % self.group_size], count, streams[index], index)
            for index, count in enumerate(counts)
        ]

    def iterate(self, run_iteration: Callable[[Chains], None], iterations: int) -> None:
        """Call ``run_iteration`` on each batch, ``iterations`` times."""
        locks = {chains: Lock() for chains in self.chains}

        def run_exclusively(chains: Chains) -> None:
            with locks[chains]:
                run_iteration(chains)

        def run_groups(map_batches: Mapper) -> Iterator[object]:
            for group in batched(self.chains, self.group_size, strict=False):
                list(map_batches(Chains.load_design, group))
                yield from map_batches(run_exclusively, group * iterations)

        pool = open_thread_pool(self.thread_count) if len(self.chains) > 1 else nullcontext(map)
        with pool as map_batches:
            progress, total = run_groups(map_batches), len(self.chains) * iterations
            for _ in progress if total == 1 else track_progress(progress, "Imputing", total):
                pass

    def collect_trace(self, label: Hashable) -> np.ndarray:
        """Return the mean and SD of a column's imputed values: (2, chains, iterations)."""
        traces = [chains.traces[label] for chains in self.chains]
        return np.concatenate(traces, axis=2).transpose(1, 2, 0)
