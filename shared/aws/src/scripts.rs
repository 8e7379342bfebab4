//! Runs scripts by invoking the `transform` function.
//!
//! The one call is signed by hand. Lambda's SDK is the largest of those in use, and would turn on event
//! streams in the crates under all the others.

use std::error::Error;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_sdk_sqs::config::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use hookferry_domain::transformation::{Ran, Script};
use hookferry_ports::{Fault, ScriptRunner};
use reqwest::{Client, Response, StatusCode};

use crate::Sdk;

const SERVICE: &str = "Lambda";

/// Covers a cold start and the slowest script.
const TIMEOUT: Duration = Duration::from_secs(8);
/// Keeps a function that was frozen from calling on a connection that has died meanwhile.
const KEEP_IDLE_FOR: Duration = Duration::from_secs(20);

pub struct LambdaScripts {
    url: String,
    region: String,
    credentials: SharedCredentialsProvider,
    /// Made at the first script, so that a function which runs none starts no slower.
    client: OnceLock<reqwest::Result<Client>>,
}

impl LambdaScripts {
    pub fn new(sdk: &Sdk, function: &str) -> Self {
        let region = sdk.config.region().expect("every Sdk has a region").to_string();
        let country = if region.starts_with("cn-") { ".cn" } else { "" };
        let regional = format!("https://lambda.{region}.amazonaws.com{country}");
        let origin = sdk.config.endpoint_url().unwrap_or(&regional).trim_end_matches('/');
        Self {
            url: format!("{origin}/2015-03-31/functions/{function}/invocations"),
            region,
            credentials: sdk.config.credentials_provider().expect("every Sdk has credentials"),
            client: OnceLock::new(),
        }
    }

    async fn invoke(&self, payload: Vec<u8>) -> Result<Response, Box<dyn Error + Send + Sync>> {
        let identity = self.credentials.provide_credentials().await?.into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name("lambda")
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let body = SignableBody::Bytes(&payload);
        let signable = SignableRequest::new("POST", &self.url, std::iter::empty(), body)?;
        let (signature, _) = sign(signable, &params.into())?.into_parts();

        let client = self.client.get_or_init(|| {
            Client::builder().no_proxy().timeout(TIMEOUT).pool_idle_timeout(KEEP_IDLE_FOR).build()
        });
        let request = client.as_ref().map_err(ToString::to_string)?.post(&self.url).body(payload);
        let request = signature.headers().fold(request, |it, (name, value)| it.header(name, value));
        Ok(request.send().await?)
    }
}

#[async_trait]
impl ScriptRunner for LambdaScripts {
    async fn run(&self, script: Script) -> Result<Ran, Fault> {
        let payload = serde_json::to_vec(&script).expect("a script is plain data");
        let response = self.invoke(payload).await.map_err(|it| Fault::unavailable(SERVICE, it))?;
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        // Whatever a script does ends only a child process. So the function's own failure is ours.
        match (response.status(), header("x-amz-function-error")) {
            (StatusCode::OK, None) => {}
            (StatusCode::OK, Some(_)) => {
                return Err(Fault::unavailable(SERVICE, "the transform function failed"));
            }
            (status, _) => {
                let cause = format!("{status} {}", header("x-amzn-errortype").unwrap_or_default());
                let may_pass = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
                let fault = if may_pass { Fault::unavailable } else { Fault::refused };
                return Err(fault(SERVICE, cause));
            }
        }
        let answer = response.bytes().await.map_err(|it| Fault::unavailable(SERVICE, it))?;
        serde_json::from_slice(&answer)
            .map_err(|it| Fault::unreadable_json("a script's result", &it))
    }
}
