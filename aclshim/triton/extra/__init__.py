"""Joins the search path of `triton.language.extra`."""
