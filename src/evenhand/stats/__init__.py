"""Arrays in, arrays out: intervals, curve fits, erasure and the mixing programme."""
