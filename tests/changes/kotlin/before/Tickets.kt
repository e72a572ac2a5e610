fun describe(what: String, km: Int) = "$what $km"

fun fare(km: Int): Int {
    return km * 2
}

fun refund(km: Int): String {
    val notice = describe("refund", km)
    return describe(
        notice,
        km,
    )
}

fun main() {
    fare(3)
}
