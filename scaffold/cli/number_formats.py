"""Format the amounts, fractions and durations in a cost report."""


def format_amount(amount: float, symbol: str = "$") -> str:
    """Format `amount` with two decimal places, or four if it is below 0.1."""
    if 0 < amount < 0.0001:
        return f"<{symbol}0.0001"
    return f"{symbol}{amount:,.{4 if 0 < amount < 0.1 else 2}f}"


def format_percent(fraction: float) -> str:
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"


def format_duration(seconds: float) -> str:
    minutes, remaining_seconds = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {remaining_seconds:02}s" if minutes else f"{remaining_seconds}s"
