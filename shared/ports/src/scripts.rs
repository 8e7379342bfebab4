use async_trait::async_trait;
use hookferry_domain::transformation::{Ran, Script};

use crate::Fault;

#[async_trait]
pub trait ScriptRunner: Send + Sync {
    /// Runs a customer's script within its limits, where it can reach no secret.
    ///
    /// Whatever the script does is a result. A fault is ours, such as having no room to run it.
    async fn run(&self, script: Script) -> Result<Ran, Fault>;
}
