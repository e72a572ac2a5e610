fn describe(what: &str, km: u32) -> String {
    format!("{what} {km}")
}

pub fn fare(km: u32) -> u32 {
    km * 2
}

pub fn refund(km: u32) -> String {
    let notice = describe("refund", km);
    describe(
        &notice,
        km,
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_trip() {
        assert_eq!(super::fare(3), 6);
    }
}
