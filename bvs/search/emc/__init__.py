"""Evolutionary Monte Carlo (Liang and Wong, 2000), for spaces too large to enumerate."""

from bvs.search.emc.run import Run
from bvs.search.emc.settings import EMC

__all__ = ["EMC", "Run"]
