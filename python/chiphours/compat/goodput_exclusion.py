"""The library keeps `get_job_goodput_with_exclusions` in a base class. Here it is the calculator's own."""

from chiphours.compat.goodput import GoodputCalculator
from chiphours.compat.goodput_utils import BadputType as BadputType
from chiphours.compat.goodput_utils import UnproductiveTimeDict as UnproductiveTimeDict

GoodputExclusion = GoodputCalculator
