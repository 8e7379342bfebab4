//! Taking a prepared request to its receiver. Attempts and direct tests both go this way.

use hookferry_domain::exchange::Exchange;
use hookferry_domain::request::Prepared;
use hookferry_ports::{Fault, Sender};

use crate::Core;

impl Core {
    /// A fault is a shortage of ours, and nothing has reached the receiver.
    pub async fn transport(
        &self,
        sender: &dyn Sender,
        prepared: Prepared,
    ) -> Result<Exchange, Fault> {
        let sent_at = self.now();
        let mut reply = sender.send(prepared.request).await?;
        prepared.variables.mask_reply(&mut reply);
        Ok(Exchange { request: prepared.logged, reply, sent_at, ended_at: self.now() })
    }
}
