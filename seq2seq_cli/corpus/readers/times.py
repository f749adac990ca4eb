"""When messages were sent, from stamps in any usual spelling."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime
from email.utils import parsedate
from itertools import pairwise

DATE = r"(?:\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4}|\d\d-[A-Za-z]{3}-\d{2,4})"
TIME = r"\d{1,2}(?:[:.]| h )\d\d(?:[:.]\d\d)?"

_DATE, _TIME, _NUMBER = re.compile(DATE), re.compile(TIME), re.compile(r"\d+")
_EPOCH = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(\.\d+)?")  # in seconds, or a thousandth, and so on
_MORNING = re.compile(
    r"a\.?\s?m\b|vorm|nachts|manh|mañana|madrugada|öö|π\.μ|上午|凌晨|午前|오전|ص", re.IGNORECASE
)
_AFTERNOON = re.compile(
    r"p\.?\s?m\b|nachm|\bmittags|abends|tarde|noite|noche|ös|μ\.μ|中午|下午|傍晚|晚上|午後|오후|م",
    re.IGNORECASE,
)
_ORDERS = ((2, 1, 0), (2, 0, 1), (0, 1, 2))  # where the year, the month and the day may stand
_DAY = 86_400


def in_seconds(stamps: Sequence[str]) -> list[float | None]:
    """Each stamp's time, or None. They are read together, as 01/02/24 alone could be any order."""
    if None not in (exact := list(map(_exact, stamps))):
        return exact
    dates = [found[0] if (found := _DATE.search(stamp)) else "" for stamp in stamps]
    readings = ({text: _day(text, order) for text in dict.fromkeys(dates)} for order in _ORDERS)
    days = min(readings, key=_unlikeliness)
    return [
        None if (day := days[text]) is None else day * _DAY + _time_of_day(stamp.replace(text, ""))
        for stamp, text in zip(stamps, dates, strict=True)
    ]


def whole_stamp(stamp: str, other_half: str) -> str:
    """A day with its time, or a time with its day, where a table keeps them apart."""
    stamp = stamp.strip()
    is_whole = _EPOCH.fullmatch(stamp) or (len(stamp) > len("10:30:00 AM") and _TIME.search(stamp))
    return stamp if is_whole else f"{stamp} {other_half}"


def _exact(stamp: str) -> float | None:
    if epoch := _EPOCH.fullmatch(stamp):
        return float(f"{epoch[1]}.{stamp[len(epoch[1]) :].replace('.', '')}")
    try:
        if named := parsedate(stamp):  # the month is a word, as in 25-Mar-21 or March 25, 2021
            return date(*named[:3]).toordinal() * _DAY + _time_of_day(stamp)
        moment = datetime.fromisoformat(stamp)
    except ValueError, IndexError, OverflowError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _day(text: str, order: tuple[int, int, int]) -> int | None:
    numbers = _NUMBER.findall(text)
    try:
        year, month, day = (int(numbers[at]) for at in order)
        return date(year if year > 99 else 2000 + year, month, day).toordinal()
    except IndexError, ValueError:
        return None


def _unlikeliness(days: dict[str, int | None]) -> tuple[int, int]:
    """The right order makes real dates of all, and puts each near the one before."""
    real = [day for day in days.values() if day is not None]
    return len(days) - len(real), sum(abs(later - earlier) for earlier, later in pairwise(real))


def _time_of_day(stamp: str) -> int:
    found = _TIME.search(stamp)
    hour, minute, second, *_ = (*map(int, _NUMBER.findall(found[0] if found else "")), 0, 0, 0)
    if _AFTERNOON.search(stamp):
        hour = hour % 12 + 12
    elif _MORNING.search(stamp):
        hour %= 12
    return 3600 * hour + 60 * minute + second
