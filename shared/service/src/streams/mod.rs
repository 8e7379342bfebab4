//! The use cases of streams. `hookferry_domain::stream` has their rules, and the attempt function
//! has the reader that sends.

mod append;
mod delayed;
mod first_in_line;
mod line;
mod members;
mod polling;
mod reader;
mod wake;

pub(crate) use append::Appenders;
pub use append::{Attending, Departure};
use hookferry_domain::stream::{Head, StreamKey};
use hookferry_ports::Fault;
use hookferry_store::{Stored, StreamId};
pub use members::Member;
pub(crate) use polling::MOST_POLLED;
pub use polling::{PollCursor, Polled};
pub use reader::Reader;

use crate::{Streams, Target};

impl Target {
    pub fn stream(&self, key: StreamKey) -> StreamId {
        StreamId { endpoint: self.endpoint.id, key }
    }

    /// The head of a stream that has not been read.
    pub(crate) fn new_head(&self, key: StreamKey) -> Stored<Head> {
        Stored::unwritten(&self.org, &self.stream(key.clone()), Head::new(self.endpoint.id, key))
    }
}

impl Streams {
    pub async fn head(&self, target: &Target, key: &StreamKey) -> Result<Stored<Head>, Fault> {
        let stored = self.store.get(&target.org, &target.stream(key.clone())).await?;
        Ok(stored.unwrap_or_else(|| target.new_head(key.clone())))
    }
}
