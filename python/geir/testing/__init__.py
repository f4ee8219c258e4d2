"""The precision rule, and NumPy references for the operators."""

from geir.testing import reference
from geir.testing.case import Case
from geir.testing.precision import Precision, assert_matches_reference, assert_precision, compare

__all__ = ["Case", "Precision", "assert_matches_reference", "assert_precision", "compare", "reference"]
