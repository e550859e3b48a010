"""Closed-form evidence for Gaussian data."""
