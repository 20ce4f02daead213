"""The learnd daemon and the team hub. Not a public API: programs use the `learnd` SDK."""
