//! The use cases of streams. `hookferry_domain::stream` has their rules, and the attempt function
//! has the reader that sends.

mod append;
mod backlog;
mod first_in_line;
mod members;
mod polling;
mod reader;
mod wake;

pub(crate) use append::Appenders;
pub use append::{Attending, Departure};
pub use backlog::Backlog;
use hookferry_domain::stream::{Head, StreamKey};
use hookferry_ports::Fault;
use hookferry_store::{Stored, StreamId};
pub use members::Member;
pub use polling::{PollCursor, Polled};
pub use reader::Reader;

use crate::{Core, Target};

impl Target {
    pub fn stream(&self, key: StreamKey) -> StreamId {
        StreamId { endpoint: self.endpoint.id, key }
    }
}

impl Core {
    pub async fn head(&self, target: &Target, key: &StreamKey) -> Result<Stored<Head>, Fault> {
        let (org, stream) = (&target.org, target.stream(key.clone()));
        let unread = || Stored::unwritten(org, &stream, Head::new(stream.endpoint, key.clone()));
        Ok(self.store.get(org, &stream).await?.unwrap_or_else(unread))
    }
}
