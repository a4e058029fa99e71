"""Arrays in, arrays out: intervals, hulls, curve fits, erasure and the mixing programme."""
