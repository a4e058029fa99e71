"""Why there is a gap, and for whom: adjusted gaps, drivers, proxies and subgroups."""
