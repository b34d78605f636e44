"""Scores under the protocols of the field, the files that they come from, and reports of them."""
