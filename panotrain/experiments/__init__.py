"""Sweeps of training runs, and tables of their results."""
