//! The `[storage]` table of the configuration.

use std::fmt;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{BackoffConfig, RetryConfig};
use serde::Deserialize;
use url::Url;

/// Short enough that an upload gets its 503 before the client gives up.
const RETRY_FOR: Duration = Duration::from_secs(10);
const RETRIES: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    #[default]
    S3,
    Database,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StorageConfig {
    pub(super) bucket: String,
    #[serde(default)]
    pub(super) prefix: String,
    endpoint: Option<Url>,
    region: Option<String>,
    access_key_id: Option<String>,
    secret_access_key: Option<String>,
    /// The `AWS_*` variables and, failing those, the cloud's metadata service. Neither is used unless this says so.
    #[serde(default)]
    credentials_from_environment: bool,
    /// Where new content goes. Content is read from wherever it is.
    #[serde(default)]
    pub(super) write_to: Destination,
}

#[derive(Debug, thiserror::Error)]
pub enum StorageConfigError {
    #[error("[storage] needs either access_key_id and secret_access_key, or credentials_from_environment = true")]
    Credentials,
    #[error("[storage] needs an endpoint such as https://s3.example.com, with no user or password in it")]
    Endpoint,
    #[error("[storage] needs the bucket's name alone; a folder goes in `prefix`")]
    Bucket,
    #[error("[storage] is wrong: {0}")]
    Other(#[from] object_store::Error),
}

impl StorageConfig {
    /// Contacts nothing.
    pub(super) fn client(&self) -> Result<AmazonS3, StorageConfigError> {
        let mut builder = match (&self.access_key_id, &self.secret_access_key, self.credentials_from_environment) {
            (Some(id), Some(secret), false) => {
                AmazonS3Builder::new().with_access_key_id(id.trim()).with_secret_access_key(secret.trim())
            }
            (None, None, true) => AmazonS3Builder::from_env(),
            _ => return Err(StorageConfigError::Credentials),
        };
        if self.bucket.is_empty()
            || !self.bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
        {
            return Err(StorageConfigError::Bucket);
        }
        if let Some(endpoint) = &self.endpoint {
            if !matches!(endpoint.scheme(), "http" | "https") || endpoint.authority().contains('@') {
                return Err(StorageConfigError::Endpoint);
            }
            builder = builder.with_endpoint(endpoint.as_str()).with_allow_http(endpoint.scheme() == "http");
        }
        if let Some(region) = &self.region {
            builder = builder.with_region(region);
        }
        let retry = RetryConfig { backoff: BackoffConfig::default(), max_retries: RETRIES, retry_timeout: RETRY_FOR };
        // Some services have no bulk delete, which the library would use even for one object.
        Ok(builder.with_bucket_name(&self.bucket).with_retry(retry).with_disable_bulk_delete(true).build()?)
    }
}

/// Without the credentials.
impl fmt::Debug for StorageConfig {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("StorageConfig").field("bucket", &self.bucket).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn config(changes: Value) -> StorageConfig {
        let mut fields = json!({"bucket": "coverage", "endpoint": "http://127.0.0.1:9", "access_key_id": "id", "secret_access_key": "hush"});
        fields.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn credentials_are_never_looked_for_unasked_and_never_shown() {
        assert!(config(json!({})).client().is_ok());
        assert!(!format!("{:?}", config(json!({}))).contains("hush"));
        for changes in [
            json!({"access_key_id": null, "secret_access_key": null}),
            json!({"secret_access_key": null}),
            json!({"credentials_from_environment": true}),
        ] {
            assert!(matches!(config(changes).client(), Err(StorageConfigError::Credentials)));
        }
    }

    #[test]
    fn a_malformed_address_is_refused_by_its_key() {
        assert!(matches!(config(json!({"bucket": "s3://coverage"})).client(), Err(StorageConfigError::Bucket)));
        for endpoint in ["localhost:9", "http://id:hush@127.0.0.1:9"] {
            assert!(matches!(config(json!({"endpoint": endpoint})).client(), Err(StorageConfigError::Endpoint)));
        }
    }
}
