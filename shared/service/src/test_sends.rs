//! Test sends: direct ones, which wait for the outcome, and queued ones, which are deliveries.

use hookferry_domain::AttemptId;
use hookferry_domain::event::{Draft, Event, EventType};
use hookferry_domain::exchange::Exchange;
use hookferry_domain::request::{self, Outgoing, TEST_TIMEOUT};
use hookferry_ports::{Fault, Sender};

use crate::{Core, Error, Settings, Target};

const TRIES_AT_THE_GATE: usize = 3;

impl Core {
    /// Publishes a test event to this endpoint alone.
    pub async fn queue_test(
        &self,
        settings: &Settings,
        target: &Target,
        event_type: Option<EventType>,
    ) -> Result<Event, Fault> {
        let mut event = self.test_event(target, event_type);
        event.recipients.push((&target.endpoint.value).into());
        let published = self.store_event(settings, event).await?;
        self.enqueue_all(published.jobs).await?;
        Ok(published.event)
    }

    /// Sends a test, also to a paused endpoint, and logs nothing. A success clears `degraded`.
    pub async fn send_test(
        &self,
        sender: &dyn Sender,
        target: &Target,
        event_type: Option<EventType>,
    ) -> Result<Exchange, Error> {
        let Target { org, endpoint, policy } = target;
        let event = self.test_event(target, event_type);
        self.pass_gate_soon(target).await?;
        let start: AttemptId = self.new_id();
        let message = Outgoing { id: event.id.into(), body: event.body().unwrap_or_default() };
        let mut prepared = request::prepare(endpoint, policy, message, start.time());
        prepared.request.timeout = TEST_TIMEOUT;
        let exchange = self.transport(sender, prepared).await?;

        if exchange.reply.outcome().is_success() {
            let cleared = self.edit_endpoint(org, endpoint.id, |endpoint, _| {
                endpoint.health_reset = endpoint.health_reset.max(start);
                Ok::<_, Fault>(())
            });
            if cleared.await?.is_some_and(|endpoint| endpoint.failing) {
                self.prompt_health(org, endpoint.id).await?;
            }
        }
        Ok(exchange)
    }

    fn test_event(&self, target: &Target, event_type: Option<EventType>) -> Event {
        let event_type = event_type.unwrap_or_else(|| target.endpoint.events.test_type());
        Draft::test(event_type).accept(self.new_id(), &target.policy)
    }

    /// A test counts against the rate limit like any request.
    async fn pass_gate_soon(&self, target: &Target) -> Result<(), Error> {
        self.wait_for_gate(target).await;
        for _ in 0..TRIES_AT_THE_GATE {
            if self.may_send(target, self.now()).await? {
                return Ok(());
            }
            self.clock.sleep(self.now().next_second().since(self.now())).await;
        }
        Err(Error::RateLimited)
    }
}
