//! When to try again after a forge's refusal.

use std::time::Duration;

use coverline_core::Time;
use coverline_forge::ForgeError;

const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// About two hours' worth.
const ATTEMPTS_IN_OUTAGE: i32 = 32;
/// About four minutes' worth: a forge can lag a push, and a proxy in front of it can refuse while it restarts.
const ATTEMPTS_WHEN_DENIED: i32 = 9;

#[derive(Debug, PartialEq, Eq)]
pub struct NextAttempt {
    /// Those that have failed. Being told to wait is no failure.
    pub attempts: i32,
    /// `None` is giving up.
    pub retry_at: Option<Time>,
}

impl NextAttempt {
    pub fn of(error: &ForgeError, earlier_attempts: i32, now: Time) -> Self {
        let limit = match error {
            ForgeError::RateLimited { retry_after } => {
                return Self { attempts: earlier_attempts, retry_at: Some(now + *retry_after) };
            }
            // A refused token stops all work with the forge, and is replaced.
            ForgeError::Transient(_) | ForgeError::Unauthorized(_) => ATTEMPTS_IN_OUTAGE,
            ForgeError::NotFound(_) | ForgeError::Forbidden(_) => ATTEMPTS_WHEN_DENIED,
            ForgeError::Permanent(_) => 1,
        };
        let pause = Duration::from_secs(1 << earlier_attempts.clamp(0, 20)).min(LONGEST_PAUSE);
        let attempts = earlier_attempts + 1;
        Self { attempts, retry_at: (attempts < limit).then(|| now + pause) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds between attempts, until it gives up.
    fn pauses(error: &ForgeError) -> Vec<i64> {
        (0..)
            .map_while(|earlier| NextAttempt::of(error, earlier, Time::UNIX_EPOCH).retry_at)
            .map(|at| at.timestamp())
            .collect()
    }

    #[test]
    fn pauses_double_and_end_sooner_where_waiting_cannot_help() {
        let outage = pauses(&ForgeError::Transient(String::new()));
        assert_eq!((&outage[..4], outage.last()), (&[1, 2, 4, 8][..], Some(&300)));
        assert_eq!(outage.iter().sum::<i64>() / 60, 118);
        assert_eq!(pauses(&ForgeError::NotFound(String::new())), [1, 2, 4, 8, 16, 32, 64, 128]);
        assert_eq!(pauses(&ForgeError::Unauthorized(String::new())), outage);
        assert!(pauses(&ForgeError::Permanent(String::new())).is_empty());
    }

    #[test]
    fn a_rate_limit_is_waited_out_and_not_counted() {
        let retry_after = Duration::from_secs(3600);
        let next_attempt = NextAttempt::of(&ForgeError::RateLimited { retry_after }, 31, Time::UNIX_EPOCH);
        assert_eq!(next_attempt, NextAttempt { attempts: 31, retry_at: Some(Time::UNIX_EPOCH + retry_after) });
    }
}
