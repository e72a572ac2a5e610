//! What a forge's "no" means.

use std::time::Duration;

use chrono::{DateTime, Utc};
use coverline_core::names::one_line;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::ForgeError;

const MAX_REASON_CHARS: usize = 300;
/// What GitHub asks for when it names no time.
const DEFAULT_WAIT_SECONDS: i64 = 60;
/// Every known limit resets within the hour, so a longer wait comes from a wrong clock.
const MAX_WAIT_SECONDS: i64 = 3600;
/// How GitHub and GitLab refuse a commit that they lack, as they can for some seconds after a push.
const UNKNOWN_COMMIT: [&str; 2] = ["No commit found for SHA", "Could not find ref"];
/// GitHub's words for two refusals that look like mistakes in the request, and pass with time.
const SLOW_DIFF: &str = "diff is taking too long to generate";
const TOO_MANY_WRITES: &str = "was submitted too quickly";

/// The forge's own words. GitLab's `message` can be an object, and a proxy's page has none.
pub fn reason(body: &[u8]) -> String {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let parts = ["message", "errors", "error", "error_description"].map(|key| match reply.get(key) {
        None | Some(Value::Null) => None,
        Some(Value::String(text)) => Some(text.clone()),
        Some(other) => Some(other.to_string()),
    });
    parts.into_iter().flatten().collect::<Vec<_>>().join(": ")
}

pub fn classify(call: &str, status: StatusCode, headers: &HeaderMap, reason: &str) -> ForgeError {
    if let Some(seconds) = rate_limit(status, headers, reason, Utc::now().timestamp()) {
        return ForgeError::RateLimited { retry_after: Duration::from_secs(seconds.unsigned_abs()) };
    }
    let message = match one_line(reason, MAX_REASON_CHARS).as_str() {
        "" => format!("{call}: {status}"),
        reason => format!("{call}: {status}: {reason}"),
    };
    match status.as_u16() {
        401 => ForgeError::Unauthorized(message),
        403 => ForgeError::Forbidden(message),
        404 | 410 => ForgeError::NotFound(message),
        400 | 422 if UNKNOWN_COMMIT.iter().any(|words| reason.contains(words)) => ForgeError::NotFound(message),
        422 if reason.contains(SLOW_DIFF) => ForgeError::Transient(message),
        408 | 409 | 500.. => ForgeError::Transient(message),
        _ => ForgeError::Permanent(message),
    }
}

/// Seconds to wait. GitHub's 403 is a rate limit only if a header or the message says so.
fn rate_limit(status: StatusCode, headers: &HeaderMap, reason: &str, now: i64) -> Option<i64> {
    let text = |name| headers.get(name)?.to_str().ok();
    let number = |name| text(name)?.parse::<i64>().ok();
    let until = |moment: i64| moment.saturating_sub(now);
    let asked = number("retry-after")
        .or_else(|| Some(until(DateTime::parse_from_rfc2822(text("retry-after")?).ok()?.timestamp())));
    let used_up = number("x-ratelimit-remaining") == Some(0);
    let limited = match status.as_u16() {
        429 => true,
        403 => asked.is_some() || used_up || reason.contains("rate limit"),
        422 => reason.contains(TOO_MANY_WRITES),
        _ => false,
    };
    let reset = if used_up { number("x-ratelimit-reset") } else { number("ratelimit-reset") };
    limited.then(|| asked.or(reset.map(until)).unwrap_or(DEFAULT_WAIT_SECONDS).clamp(1, MAX_WAIT_SECONDS))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &str)], reason: &str) -> Option<i64> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        rate_limit(StatusCode::from_u16(status).unwrap(), &headers, reason, 1000)
    }

    #[test]
    fn each_way_of_saying_wait_is_understood() {
        assert_eq!(wait(403, &[("retry-after", "7"), ("x-ratelimit-remaining", "0")], ""), Some(7));
        assert_eq!(wait(403, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1090")], ""), Some(90));
        assert_eq!(wait(403, &[("x-ratelimit-reset", "1090")], "You have exceeded a secondary rate limit"), Some(60));
        assert_eq!(wait(429, &[("ratelimit-reset", "1030")], ""), Some(30));
        assert_eq!(wait(429, &[("retry-after", "Thu, 01 Jan 1970 00:17:00 GMT")], ""), Some(20));
        assert_eq!(wait(429, &[("ratelimit-reset", "5")], ""), Some(1));
        assert_eq!(wait(429, &[("retry-after", "9223372036854775807")], ""), Some(3600));
    }

    #[test]
    fn a_plain_refusal_is_no_rate_limit() {
        assert_eq!(wait(403, &[("x-ratelimit-remaining", "4999")], "Resource not accessible"), None);
        assert_eq!(wait(404, &[("x-ratelimit-remaining", "0")], ""), None);
    }

    #[test]
    fn the_reason_may_be_an_object_or_missing() {
        assert_eq!(reason(br#"{"message": {"name": ["is taken"]}}"#), r#"{"name":["is taken"]}"#);
        assert_eq!(reason(b"<html>Bad gateway</html>"), "");
    }
}
