"""Kinds of chart, as Vega-Lite specifications. A view says which of them a result has."""
