"""FairRec, a recommender that keeps an attribute out of its lists; and an audit of any lists.

Training and serving need the `rec` extra. Reading logs and auditing lists do not.
"""

import lazy_loader

from evenhand.errors import needs_extra

# The names in __init__.pyi are imported when first used, so a command loads only what it runs.
_public_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = needs_extra("rec")(_public_name)
