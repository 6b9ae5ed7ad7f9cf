"""The best way to join a row of small bins into a few large ones, by dynamic programming."""

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.kernels.compiler import exact_kernel


@exact_kernel(work=lambda merits, *_: len(merits) ** 3)
def best_partition(
    merits: Floats, rates: Floats, evidence: Floats, signs: Floats, totals: Floats, links: Ints
) -> None:
    """The greatest sum of merits over consecutive runs, whose rates move as `signs` say.

    The first three are indexed by the start and the stop of a run, and a run that may not be a bin
    has the merit -inf. From one run to the next, the rate moves by the sign of the current phase
    and the evidence against it. A sign of 0 allows any move, and phases follow each other.

    `totals[phase, start, stop]` becomes the best sum that ends with that run, and `links` there
    the phase and the start of the run before it.
    """
    n_places = merits.shape[0]
    for stop in range(1, n_places):
        for start in range(stop):
            for phase in range(len(signs)):
                sign, best = signs[phase], -np.inf
                if start == 0 and phase == 0:
                    best = 0.0
                for before in range(start if merits[start, stop] > -np.inf else 0):
                    rise = sign * (rates[start, stop] - rates[before, start])
                    fall = sign * (evidence[before, start] - evidence[start, stop])
                    if sign == 0 or (rise > 0 and fall > 0):
                        for earlier in range(phase + 1):
                            if totals[earlier, before, start] > best:
                                best = totals[earlier, before, start]
                                links[phase, start, stop, 0] = earlier
                                links[phase, start, stop, 1] = before
                totals[phase, start, stop] = best + merits[start, stop]
