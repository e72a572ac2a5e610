//! What an outgoing webhook can hear of, and when it is tried again.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

/// The pauses between attempts, in seconds. They add up to nearly two days.
const PAUSES: [i64; 9] = [5, 30, 120, 600, 1800, 7200, 18_000, 36_000, 86_400];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = WebhookEvent))]
#[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(type_name = "text", rename_all = "snake_case"))]
pub enum Event {
    #[serde(rename = "build.completed")]
    BuildCompleted,
    #[serde(rename = "branch.failed")]
    BranchFailed,
    #[serde(rename = "branch.recovered")]
    BranchRecovered,
}

impl Event {
    pub const ALL: [Self; 3] = [Self::BuildCompleted, Self::BranchFailed, Self::BranchRecovered];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::BuildCompleted => "build.completed",
            Self::BranchFailed => "branch.failed",
            Self::BranchRecovered => "branch.recovered",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::BuildCompleted => "A build completed",
            Self::BranchFailed => "The default branch failed",
            Self::BranchRecovered => "The default branch recovered",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = WebhookFormat))]
#[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(type_name = "text", rename_all = "snake_case"))]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    Slack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = WebhookDeliveryState))]
#[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(type_name = "text", rename_all = "snake_case"))]
#[serde(rename_all = "snake_case")]
pub enum DeliveryState {
    Pending,
    Delivered,
    /// It was given up.
    Failed,
}

/// The pause after the first, the second and each further failure. `None` is giving up.
pub fn pause_after(failures: i32) -> Option<TimeDelta> {
    PAUSES.get(usize::try_from(failures - 1).ok()?).copied().map(TimeDelta::seconds)
}
