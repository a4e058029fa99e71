"""How well a recommender ranks held-out clicks."""
