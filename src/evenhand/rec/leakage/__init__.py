"""The audit of any recommender's lists. Nothing here needs torch."""
