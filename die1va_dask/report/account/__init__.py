"""An account of the study for the methods section of a paper, worded from what its cube records."""

from die1va_dask.report.account.paragraphs import methods_paragraphs, references

__all__ = ["methods_paragraphs", "references"]
