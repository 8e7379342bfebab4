//! How every AWS client is configured.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_sqs::config::{ProvideCredentials, SharedCredentialsProvider};

/// Also ends the wait on a pooled connection that died while the function was frozen.
const TRY_TIMEOUT: Duration = Duration::from_secs(3);
/// For one call with the SDK's own retries. Without it the SDK waits for ever.
const CALL_TIMEOUT: Duration = Duration::from_secs(8);

/// How many calls one use of a port makes at once. Lambda allows 1,024 open files.
pub(crate) const CONCURRENT_CALLS: usize = 16;

/// A region and credentials. It is put together by hand because the SDK's own loader also links
/// and probes profiles, STS and the instance metadata service, and Lambda has none of them.
pub struct Sdk {
    pub config: SdkConfig,
}

impl Sdk {
    /// `endpoint` replaces every service's address, for an emulator.
    pub fn new(
        region: String,
        credentials: impl ProvideCredentials + 'static,
        endpoint: Option<String>,
    ) -> Self {
        let timeouts = TimeoutConfig::builder()
            .operation_attempt_timeout(TRY_TIMEOUT)
            .operation_timeout(CALL_TIMEOUT);
        let mut config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(region))
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .retry_config(RetryConfig::standard())
            .timeout_config(timeouts.build());
        config.set_endpoint_url(endpoint);
        Self { config: config.build() }
    }
}
