"""The learnd SDK."""
