"""Finds logs and farm tables, and unpacks them."""
