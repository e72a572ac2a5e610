def describe(what: str, km: int) -> str:
    return f"{what} {km}"


def fare(km: int) -> int:
    return km * 2


def refund(km: int) -> str:
    notice = describe("refund", km)
    return describe(
        notice,
        km,
    )


assert fare(3) == 6
