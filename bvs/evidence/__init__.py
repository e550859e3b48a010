"""Marginal likelihoods and posterior moments of single models."""
