//! An endpoint, its policy and one delivery, on a clock that the test sets.

use std::time::Duration;

use hookferry_domain::attempt::Attempt;
use hookferry_domain::controls::Stops;
use hookferry_domain::delivery::{Context, Delivery, Input, Lease, Next, Plan, Work};
use hookferry_domain::endpoint::{
    Endpoint, EndpointUrl, PauseReason, Secret, Secrets, Signing, Subscriptions,
};
use hookferry_domain::event::{Draft, Event, EventType, Recipient};
use hookferry_domain::exchange::{Exchange, LoggedRequest, Reply};
use hookferry_domain::policy::{Policy, Preset};
use hookferry_domain::{Time, Ulid, ulid_at};

pub const START: Time = Time::from_millis(1_800_000_000_000);

pub fn at(seconds: u64) -> Time {
    START + Duration::from_secs(seconds)
}

pub fn id<Id: From<Ulid>>(time: Time) -> Id {
    ulid_at(time, 1).into()
}

pub fn endpoint() -> Endpoint {
    let url = EndpointUrl::parse("https://example.com/", &Default::default()).unwrap();
    let secrets = Secrets::new(Secret::new(Signing::Hmac, None, [0; 32]).unwrap());
    let events = Subscriptions::parse(&["*".to_owned()]).unwrap();
    Endpoint { url: Some(url), ..Endpoint::new(id(START), Default::default(), events, secrets) }
}

pub struct Scene {
    pub endpoint: Endpoint,
    pub policy: Policy,
    pub stops: Stops,
    pub event: Event,
    pub delivery: Delivery,
    pub now: Time,
    /// What the rate limit's gate answers.
    pub has_turn: bool,
}

impl Scene {
    pub fn new(preset: Preset) -> Self {
        let (endpoint, policy) = (endpoint(), preset.policy());
        let event = Draft::test(EventType::parse("type", "a").unwrap(), None, None)
            .accept(id(START), &policy);
        let stops = Stops::default();
        let context = Context { endpoint: &endpoint, policy: &policy, stops: &stops, now: START };
        let delivery = Delivery::new(&event, &Recipient::new(&endpoint), context);
        Self { endpoint, policy, stops, event, delivery, now: START, has_turn: true }
    }

    pub fn context(&self) -> Context<'_> {
        Context {
            endpoint: &self.endpoint,
            policy: &self.policy,
            stops: &self.stops,
            now: self.now,
        }
    }

    /// Lets a millisecond pass, so that no two attempts share an id, and changes the delivery.
    pub fn act<T>(&mut self, change: impl FnOnce(&mut Delivery, Context) -> T) -> T {
        self.now = self.now + Duration::from_millis(1);
        change(
            &mut self.delivery,
            Context {
                endpoint: &self.endpoint,
                policy: &self.policy,
                stops: &self.stops,
                now: self.now,
            },
        )
    }

    pub fn step(&mut self, input: Input) -> Plan {
        self.act(|delivery, context| delivery.step(input, context))
    }

    /// A job comes for `work`.
    pub fn due(&mut self, work: &Work) -> Plan {
        self.job_comes(work, false)
    }

    pub fn job_comes(&mut self, work: &Work, stands_by: bool) -> Plan {
        let (event, has_turn) = (self.event.clone(), self.has_turn);
        let event = (!event.erased).then_some(&event);
        self.act(|it, context| {
            let attempt = id(context.now);
            it.step(Input::Due { work, event, attempt, has_turn, stands_by }, context)
        })
    }

    pub fn start(&mut self, work: &Work) -> Next {
        self.due(work).next
    }

    #[track_caller]
    pub fn lease(&mut self, work: &Work) -> Lease {
        match self.start(work) {
            Next::Send(lease) => lease,
            other => panic!("{work:?} came to {other:?}"),
        }
    }

    pub fn logged(&self, lease: &Lease, status: u16) -> (Attempt, Option<String>) {
        let exchange = Exchange {
            request: LoggedRequest { url: String::new(), headers: Default::default() },
            reply: Reply::Answered {
                status,
                content_type: None,
                retry_after: None,
                wish: None,
                body: b"quote".into(),
            },
            arrived: Vec::new(),
            sent_at: lease.attempt.time(),
            ended_at: self.now,
        };
        Attempt::log(lease, exchange, &self.delivery, self.context())
    }

    pub fn finish(&mut self, lease: &Lease, status: u16) -> Plan {
        let (attempt, body) = self.logged(lease, status);
        self.step(Input::Attempted {
            work: &lease.work,
            attempt: &attempt,
            body: body.as_deref(),
            chance: 0.5,
        })
    }

    #[track_caller]
    pub fn attempt(&mut self, work: &Work, status: u16) {
        let lease = self.lease(work);
        self.finish(&lease, status);
    }

    /// Makes the next attempt of the schedule, when it is due.
    #[track_caller]
    pub fn attempt_when_due(&mut self, status: u16) {
        self.now = self.now.max(self.delivery.next_attempt_at().unwrap());
        let (generation, attempt) = (self.delivery.generation, self.delivery.attempts_used);
        self.attempt(&Work::Scheduled { generation, attempt }, status);
    }

    pub fn exhaust(&mut self) {
        while self.delivery.next_attempt_at().is_some() {
            self.attempt_when_due(500);
        }
    }

    pub fn hold(&mut self) {
        self.stops.held_since.get_or_insert(self.now);
    }

    pub fn open_breaker(&mut self) {
        (self.policy.breaker_after_failures, self.endpoint.notes.breaker_opened_at) =
            (Some(1), Some(self.now));
    }

    pub fn clear_the_way(&mut self) {
        self.resume();
        (
            self.stops.held_since,
            self.endpoint.notes.breaker_opened_at,
            self.endpoint.notes.short_since,
        ) = (None, None, None);
        self.has_turn = true;
    }

    pub fn pause(&mut self) {
        self.endpoint.pause(PauseReason::Manual, None, &self.policy, self.now);
    }

    pub fn resume(&mut self) {
        self.endpoint.resume(None, None, id(self.now));
    }
}
