"""The templates of both pages. Whatever they are given is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from die1va_dask.report import wording
from die1va_dask.tables.text import counted, listing

TEMPLATES = Environment(
    loader=PackageLoader("die1va_dask.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "counted": counted,
    "duration": wording.duration,
    "gap": wording.gap,
    "left_out_sentence": wording.left_out_sentence,
    "listing": listing,
    "percent": wording.percent,
    "signed": wording.signed,
    "span": wording.span,
    "thousands": "{:,.0f}".format,
}
