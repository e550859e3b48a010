"""Laplace evidence for generalised linear models, and its audit."""
