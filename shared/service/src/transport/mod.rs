//! Taking a prepared request to its receiver. Attempts and direct tests both go this way.
//!
//! Invariant: all that one exchange sends, for a token and a second try too, ends within the one
//! timeout. A lease lasts only that long.

mod aws;
mod grants;

use std::sync::Arc;
use std::time::Duration;

use hookferry_destinations::{Prepared, Route};
use hookferry_domain::Time;
use hookferry_domain::endpoint::{OAuth2, Tls, Token};
use hookferry_domain::exchange::{Exchange, NoAnswer, Reply, Request};
use hookferry_domain::grant::Grant;
use hookferry_ports::{Fault, Sender};

use self::grants::{Grants, Lack};
use crate::{Pass, Target, Transport};

/// Why nothing reached the receiver, who is not to blame for it.
#[derive(Clone, Debug)]
pub enum Unsent {
    Shortage(Fault),
    /// The rate limit was used up while credentials were fetched.
    RateLimited,
}

#[derive(Default)]
pub(crate) struct Granted {
    tokens: Grants<(Arc<OAuth2>, Option<Arc<Tls>>), Token>,
    aws: aws::Known,
}

impl Transport {
    pub async fn transport(
        &self,
        sender: &dyn Sender,
        target: &Target,
        Prepared { route, timeout, logged, variables, is_test }: Prepared,
        pass: Pass,
    ) -> Result<Exchange, Unsent> {
        let sent_at = self.now();
        let trip = Trip { transport: self, sender, target, pass, deadline: sent_at + timeout };
        let mut arrived = Vec::new();
        // The longer ways are boxed, so that they do not enlarge every attempt's future.
        let reply = match route {
            Route::Plain(request) => {
                sender.send(Request { timeout, ..request }).await.map_err(Lack::from)
            }
            Route::WithToken(request, oauth2) => Box::pin(trip.with_token(request, oauth2)).await,
            Route::Aws(calls, access) => {
                Box::pin(trip.call_aws(calls, &access, is_test, &mut arrived)).await
            }
        };
        let mut reply = match reply {
            Ok(reply) => reply,
            Err(Lack::Refused(refusal)) => refusal.into(),
            Err(Lack::Ours(unsent)) => return Err(unsent),
        };
        variables.mask_reply(&mut reply);
        Ok(Exchange { request: logged, reply, arrived, sent_at, ended_at: self.now() })
    }
}

/// An exchange of several requests.
struct Trip<'a> {
    transport: &'a Transport,
    sender: &'a dyn Sender,
    target: &'a Target,
    pass: Pass,
    deadline: Time,
}

impl Trip<'_> {
    fn time_left(&self) -> Duration {
        self.deadline.since(self.transport.now())
    }

    async fn send(&self, request: Request) -> Result<Reply, Fault> {
        let timeout = self.time_left();
        if timeout.is_zero() {
            let detail = "the requests before this one used up the timeout".to_owned();
            return Ok(Reply::Unanswered { reason: NoAnswer::Timeout, detail });
        }
        self.sender.send(Request { timeout, ..request }).await
    }

    /// The gate let the request through for a second that a wait for credentials may have outlasted.
    async fn keep_to_rate_limit(&self) -> Result<(), Lack> {
        let pass = self.transport.renew_pass(self.target, self.pass).await?;
        pass.map(drop).ok_or(Lack::Ours(Unsent::RateLimited))
    }

    async fn with_token(&self, request: Request, oauth2: Arc<OAuth2>) -> Result<Reply, Lack> {
        let (transport, settings) = (self.transport, (oauth2.clone(), request.tls.clone()));
        let keeper = transport.granted.tokens.keeper(self.target.endpoint.id, &settings);
        let take = || keeper.take(&*transport.clock, self.deadline, self.fetch_token(&settings));

        let mut token = take().await?;
        self.keep_to_rate_limit().await?;
        let mut reply = self.send(token.value.authorize(request.clone())).await?;
        if token.was_kept && reply.outcome().status() == Some(401) {
            keeper.give_up(&token);
            token = take().await?;
            reply = self.send(token.value.authorize(request)).await?;
        }
        Ok(token.value.mask_in(reply))
    }

    async fn fetch_token(
        &self,
        (oauth2, tls): &(Arc<OAuth2>, Option<Arc<Tls>>),
    ) -> Result<Grant<Token>, Lack> {
        let asked_at = self.transport.now();
        let request = Request { tls: tls.clone(), ..oauth2.token_request(self.time_left()) };
        Ok(oauth2.read_token(&self.send(request).await?, asked_at)?)
    }
}
