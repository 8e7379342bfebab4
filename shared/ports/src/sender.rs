use async_trait::async_trait;
use hookferry_domain::exchange::{Reply, Request};

#[async_trait]
pub trait Sender: Send + Sync {
    /// Makes one POST, if the address guard allows it, and returns within the request's timeout.
    async fn send(&self, request: Request) -> Reply;
}
