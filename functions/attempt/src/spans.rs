//! An attempt's spans: one in each trace that its request carries an event of.

use hookferry_domain::TraceParent;
use hookferry_domain::exchange::Exchange;
use hookferry_domain::request::Outgoing;
use hookferry_ports::{TraceSpan, Traced, Tracer};
use hookferry_service::Target;

pub(crate) struct Spans<'a> {
    tracer: &'a dyn Tracer,
    parents: Vec<Option<TraceParent>>,
    attributes: [(&'static str, String); 4],
    started: Vec<Box<dyn TraceSpan>>,
}

impl<'a> Spans<'a> {
    /// None has started yet, since an attempt that is put off has no span.
    pub fn of(tracer: &'a dyn Tracer, target: &Target, message: &Outgoing) -> Box<Self> {
        let mut parents = Vec::from_iter(message.traces.iter().copied().map(Some));
        parents.resize(parents.len().max(1), None);
        let attributes = [
            ("hookferry.organization_id", target.org.id.to_string()),
            ("hookferry.webhook_id", target.endpoint.id.to_string()),
            ("hookferry.message_id", message.id.to_string()),
            ("server.address", target.endpoint.host().to_owned()),
        ];
        Box::new(Self { tracer, parents, attributes, started: Vec::new() })
    }

    /// Returns the span that the request is to name.
    pub fn start(&mut self) -> TraceParent {
        let start = |parent: &Option<TraceParent>| {
            self.tracer.start(Traced::Attempt, *parent, &self.attributes)
        };
        self.started = self.parents.iter().map(start).collect();
        self.started[0].id()
    }

    pub fn end(self, exchange: &Exchange) {
        let outcome = exchange.reply.outcome();
        for span in self.started {
            span.end(outcome.status(), (!outcome.is_success()).then(|| outcome.to_string()));
        }
    }
}
