"""Summaries, pictures, pages and point clouds that show what is in a cache."""
