"""The last stage: each name gets its role, and parsed statements become the trees of `model/syntax.py`."""
