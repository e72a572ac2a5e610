def describe(what: str, km: int) -> str:
    return f"{what} {km}"


def fare(km: int) -> int:
    if km > 100:
        return 150  # untested
    return km * 2


def refund(km: int) -> str:
    # The notice comes first.
    notice = describe(
        "refund",
        km,
    )
    return describe(
        notice,
        km + 1,  # edited
    )


# coverline: ignore needs a printer
def print_ticket(km: int) -> None:
    print(describe("ticket", km))


assert fare(3) == 6
