"""scikit-learn estimators that repair before, during and after training.

Names are imported on first use, so that a `Comparison` can be read without scikit-learn.
"""

import lazy_loader

# The names in __init__.pyi are imported when first used, so a command loads only what it runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
