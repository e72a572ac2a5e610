def toll(km: int) -> int:
    return km // 10  # unreported
