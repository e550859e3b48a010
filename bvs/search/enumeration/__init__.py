"""Exact search: every allowed model is scored once."""

from bvs.search.enumeration.run import enumerate_models, is_quick

__all__ = ["enumerate_models", "is_quick"]
