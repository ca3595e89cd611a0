"""Rate limits. Each API process counts for itself, so they hold while the broker is away."""

import math
import time

from fastapi import HTTPException
from limits import RateLimitItem, RateLimitItemPerDay, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from app.store import keys

GUESSES = RateLimitItemPerMinute(10)
_ONCE_A_MINUTE, _ONCE_A_DAY = RateLimitItemPerMinute(1), RateLimitItemPerDay(1)


class Throttle:
    def __init__(self, requests_per_minute: int) -> None:
        self._counts, self._requests = (
            FixedWindowRateLimiter(MemoryStorage()),
            RateLimitItemPerMinute(requests_per_minute),
        )

    def count(self, caller: str) -> None:
        if not self._counts.hit(self._requests, "caller", caller):
            raise self._refusal(
                f"This key may make {self._requests.amount:,} requests a minute.", self._requests, "caller", caller
            )

    def may_try(self, address: str, secret: str) -> None:
        """Once an address has guessed too often, only keys that have lately worked from there are looked up."""
        stranger = self._counts.test(_ONCE_A_DAY, "worked", address, keys.digest(secret))
        if stranger and not self._counts.test(GUESSES, "guesses", address):
            raise self._refusal("Too many wrong keys have come from this address.", GUESSES, "guesses", address)

    def tried(self, address: str, secret: str, *, worked: bool) -> None:
        """A client that repeats one stale key is not guessing."""
        if worked:
            self._counts.hit(_ONCE_A_DAY, "worked", address, keys.digest(secret))
        elif self._counts.hit(_ONCE_A_MINUTE, "failed", address, keys.digest(secret)):
            self._counts.hit(GUESSES, "guesses", address)

    def _refusal(self, why: str, limit: RateLimitItem, *whose: str) -> HTTPException:
        wait_s = max(math.ceil(self._counts.get_window_stats(limit, *whose).reset_time - time.time()), 1)
        return HTTPException(429, f"{why} Try again in {wait_s} s.", {"Retry-After": str(wait_s)})
