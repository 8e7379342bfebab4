//! The operator and its customers. They act in rounds, several at once, through the API alone.

mod admin;
mod organizations;
mod producer;
mod support;
mod svix;

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::future::try_join_all;
use hookferry_domain::time::{DAY, MINUTE, SECOND};
use hookferry_ports::{Clock, MailError};
use serde_json::Value;

use super::checks::{Checked, ensure};
use super::ledger::{Exchange, Ledger};
use crate::World;
use crate::fakes::SeededRandom;
use crate::world::{Client, Response};

const ORGANIZATIONS: [&str; 2] = ["acme", "globex"];

/// So many that only a bug uses them up.
pub const UNTIL_ANSWERED: usize = 2_000;

/// A round takes up to a day, and an email is promised only if mail works within three.
const MOST_ROUNDS_WITHOUT_MAIL: u32 = 2;

pub struct Users<'a> {
    world: &'a World,
    dice: SeededRandom,
    narrate: bool,
    pub ledger: RefCell<Ledger>,
    has_schema: bool,
    serial: Cell<u64>,
}

/// A request, repeated after each fault of the service's.
pub struct Conversation {
    pub response: Response,
    pub exchange: Exchange,
    tries: usize,
}

#[derive(Clone, Copy)]
enum Role {
    Admin,
    Producer,
    Support,
}

impl<'a> Users<'a> {
    pub async fn arrive(world: &'a World, dice: SeededRandom, narrate: bool) -> Checked<Self> {
        let (has_schema, ledger, serial) = (dice.happens(0.2), RefCell::default(), Cell::new(0));
        let users = Self { world, dice, narrate, ledger, has_schema, serial };
        if users.has_schema {
            users.catalogue_schema().await?;
        }
        if users.dice.happens(0.3) {
            users.found("operations", true).await?;
        }
        for id in ORGANIZATIONS {
            users.found(id, false).await?;
        }
        Ok(users)
    }

    pub async fn go_about_their_business(&self) -> Checked {
        let longest_lull = self.dice.choose([10 * SECOND, 30 * MINUTE, DAY, DAY]);
        let mut rounds_without_mail = 0;
        for _ in 0..self.dice.within(4..=14) {
            let mail_fails =
                self.dice.happens(0.1) && rounds_without_mail < MOST_ROUNDS_WITHOUT_MAIL;
            rounds_without_mail += u32::from(mail_fails);
            let mail_trouble = MailError::Refused("the sender is not verified".to_owned());
            self.world.mailer.fail_with(mail_fails.then_some(mail_trouble));
            self.lull(longest_lull).await;
            self.world.table.expire(self.world.now());

            // An organization has one admin, so that its changes come in a known order.
            let roles = [Role::Admin, Role::Producer, Role::Producer, Role::Support, Role::Support];
            let parts = self.customers().into_iter().flat_map(|it| roles.map(|role| (it, role)));
            let acts =
                parts.filter(|_| self.dice.happens(0.3)).map(|(it, role)| self.act(it, role));
            try_join_all(acts).await?;
        }
        self.world.mailer.fail_with(None);
        Ok(())
    }

    /// Often it ends just as a job comes due, so that the round races that job.
    async fn lull(&self, longest: Duration) {
        let next = self.world.queues.next_due().map(|due| due.since(self.world.now()));
        let aimed = next.filter(|next| *next < longest && self.dice.happens(0.5));
        let wait = match aimed {
            Some(next) => next.saturating_sub(self.dice.duration(SECOND)),
            None if self.dice.happens(0.2) => longest,
            None => self.dice.duration(longest),
        };
        self.world.advance(wait).await;
    }

    async fn act(&self, tenant: usize, role: Role) -> Checked {
        tokio::time::sleep(self.dice.duration(SECOND)).await;
        match role {
            Role::Admin => {
                self.administer(tenant).await?;
                // At once, while a cache could still be hiding the change.
                if self.dice.happens(0.3) { self.produce(tenant).await } else { Ok(()) }
            }
            Role::Producer => self.produce(tenant).await,
            Role::Support => self.give_support(tenant).await,
        }
    }

    fn customers(&self) -> Vec<usize> {
        let ledger = self.ledger.borrow();
        let tenants = ledger.tenants.iter().enumerate();
        tenants.filter(|(_, it)| !it.is_deleted && !it.receives_operations).map(|it| it.0).collect()
    }

    fn client(&self, tenant: usize) -> Client {
        self.ledger.borrow().tenants[tenant].client.clone()
    }

    /// One of the tenant's endpoints, by its index in the ledger.
    fn some_endpoint(&self, tenant: usize) -> Option<usize> {
        let ledger = self.ledger.borrow();
        let all = ledger.endpoints.iter().enumerate();
        let own = all.filter(|(_, it)| it.tenant == tenant && it.current().is_some());
        self.dice.pick(own.map(|(index, _)| index))
    }

    /// One of the tenant's accepted events, by its index in the ledger.
    fn some_publication(&self, tenant: usize) -> Option<usize> {
        let ledger = self.ledger.borrow();
        let all = ledger.publications.iter().enumerate();
        let own = all.filter(|(_, it)| it.tenant == tenant && it.accepted.is_some());
        self.dice.pick(own.map(|(index, _)| index))
    }

    fn next_serial(&self) -> u64 {
        self.serial.replace(self.serial.get() + 1)
    }

    /// Some people give up at the first fault.
    fn patience(&self) -> usize {
        self.dice.choose([1, UNTIL_ANSWERED])
    }

    async fn converse(
        &self,
        client: &Client,
        request: (&str, &str),
        expected: &[u16],
        most_tries: usize,
    ) -> Checked<Conversation> {
        let reworded = self.in_svix_words(client, request.0, request.1);
        let request = reworded.as_ref().map_or(request, |it| (&it.0, &it.1));
        converse((self.world, &self.dice, self.narrate), client, request, expected, most_tries)
            .await
    }

    async fn insist(
        &self,
        client: &Client,
        route: &str,
        body: Value,
        expected: &[u16],
    ) -> Checked<Conversation> {
        self.converse(client, (route, &body_text(&body)), expected, UNTIL_ANSWERED).await
    }
}

/// `Null` stands for no body.
pub(super) fn body_text(body: &Value) -> String {
    if body.is_null() { String::new() } else { body.to_string() }
}

pub fn text(value: &Value) -> String {
    value.as_str().expect("the API gives text here").to_owned()
}

/// `route` is a method and a path. The answer must have one of the `expected` statuses, unless
/// it is a fault and the caller has given up early.
pub async fn converse(
    (world, dice, narrate): (&World, &SeededRandom, bool),
    client: &Client,
    (route, body): (&str, &str),
    expected: &[u16],
    most_tries: usize,
) -> Checked<Conversation> {
    let (method, path) = route.split_once(' ').expect("a method and a path");
    let (asked, mut tries) = (world.now(), 0);
    loop {
        // A user is further away than clocks are apart, so every time in an answer lies within the exchange.
        world.clock.sleep(world.skew / 2).await;
        let response = client.request(method, path, body).await;
        world.clock.sleep(world.skew / 2).await;
        let (status, answered) = (response.status, world.now());
        if narrate {
            println!("{answered} user since {asked}: {route} {body} -> {status} {}", response.text);
        }
        tries += 1;
        let is_fault = matches!(status, 502 | 503);
        if !is_fault || tries == most_tries {
            let gave_up = is_fault && most_tries < UNTIL_ANSWERED;
            let holds = expected.contains(&status) || gave_up;
            ensure!("the API answers as documented", holds, "{route}: {status} {}", response.text);
            return Ok(Conversation { response, exchange: Exchange { asked, answered }, tries });
        }
        tokio::time::sleep(dice.duration(2 * SECOND)).await;
    }
}

pub fn rows(list: &Value) -> &[Value] {
    list.as_array().expect("the API gives a list here")
}
