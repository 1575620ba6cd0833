def known_cause(sweep: str, entry: str, wrong: bool) -> str | None:
    return None
