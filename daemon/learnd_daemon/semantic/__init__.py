"""The optional extra: ranking by meaning, with a small embedding model. Nothing depends on it."""
