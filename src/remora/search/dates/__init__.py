"""Times as people write them in Chinese and English, read in the speaker's zone."""

from remora.search.dates.fields import parse_moment, zone_of
from remora.search.dates.periods import Period
from remora.search.dates.questions import find_periods
from remora.search.dates.validity import event_time, find_validity

__all__ = ["Period", "event_time", "find_periods", "find_validity", "parse_moment", "zone_of"]
