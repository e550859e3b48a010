"""Which models are allowed, and their prior."""

from bvs.space.models import ModelSpace, make_space

__all__ = ["ModelSpace", "make_space"]
