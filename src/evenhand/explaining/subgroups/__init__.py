"""The search for where a model does worst, among conjunctions of conditions on features."""
