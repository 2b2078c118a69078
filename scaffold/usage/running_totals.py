"""Derive requests from running totals, which are all that older Codex releases log.

Codex repeats a total at times, and restarts it after some resumes. If two processes write one log,
it alternates between their totals, so the difference between two lines is not a request.
"""

from collections import deque

from scaffold.codex.log_records import CumulativeUsage, Tokens

_MAX_SEQUENCES = 16

_Counts = tuple[int, int]  # Input and output tokens.


class RunningTotals:
    def __init__(self) -> None:
        self._previous: Tokens | None = None
        self._sequence_ends: deque[_Counts] = deque(maxlen=_MAX_SEQUENCES)

    def register_total(self, info: CumulativeUsage) -> Tokens | None:
        """Return the tokens of the request that `info` adds, or None if it repeats a total."""
        previous, total = self._previous, info.total_token_usage
        self._previous = total
        if total == previous:
            return None
        tokens = info.last_token_usage or _compute_delta(previous, total)
        end = (total.input_tokens, total.output_tokens)
        start = (end[0] - tokens.input_tokens, end[1] - tokens.output_tokens)
        if start in self._sequence_ends:
            self._sequence_ends.remove(start)
        elif end in self._sequence_ends:
            return None
        self._sequence_ends.append(end)
        return None if start == end else tokens


def _compute_delta(previous: Tokens | None, total: Tokens) -> Tokens:
    """Return what `total` adds to `previous`, or all of `total` if the sequence has restarted."""
    deltas = [
        getattr(total, name) - getattr(previous, name, 0) for name in Tokens.__struct_fields__
    ]
    return Tokens(*deltas) if min(deltas) >= 0 else total
