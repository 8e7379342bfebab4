//! The room for requests under way, shared between clients, and the requests that wait for it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hookferry_embedded::shares::{Amount, Limit, Shares};
use tokio::sync::oneshot;

use super::client::{Client, Member, Party};

/// For the large bodies of all requests under way. Storing a body takes a few copies of it.
const BODY_BYTES: usize = 16 << 20;

pub struct Budget(Mutex<Ledger>);

struct Ledger {
    shares: Shares<Party, Member>,
    /// By client and by whether the body is large, so that a request waits only behind its like.
    /// The shares admit none of these: whatever frees room also hands it on.
    waiting: HashMap<(Client, bool), VecDeque<Waiter>>,
}

struct Waiter {
    amount: Amount,
    reply: oneshot::Sender<Permit>,
}

/// One request's part of the budget, which is given back when this is dropped.
pub struct Permit {
    budget: Arc<Budget>,
    client: Client,
    amount: Amount,
}

impl Budget {
    pub fn new(requests: usize) -> Arc<Self> {
        let shares = Shares::new(Limit::of(requests), Limit::of(BODY_BYTES));
        Arc::new(Self(Mutex::new(Ledger { shares, waiting: HashMap::new() })))
    }

    /// Waits until the client's share has room for a request with a body of `bytes`.
    pub async fn acquire(self: &Arc<Self>, client: Client, bytes: usize) -> Option<Permit> {
        let amount = Amount::one(bytes);
        let granted = {
            let mut ledger = self.ledger();
            if ledger.shares.admits(&client.party, &client.member, amount) {
                return Some(self.grant(&mut ledger.shares, client, amount));
            }
            let (reply, granted) = oneshot::channel();
            let line = ledger.waiting.entry((client, amount.bytes > 0)).or_default();
            // Those who have given up are at the front, since all wait equally long.
            while line.pop_front_if(|waiter| waiter.reply.is_closed()).is_some() {}
            line.push_back(Waiter { amount, reply });
            granted
        };
        granted.await.ok()
    }

    fn grant(
        self: &Arc<Self>,
        shares: &mut Shares<Party, Member>,
        client: Client,
        amount: Amount,
    ) -> Permit {
        shares.take(&client.party, &client.member, amount);
        Permit { budget: self.clone(), client, amount }
    }

    /// Gives permits to the waiting requests that now have room.
    fn hand_on(self: &Arc<Self>, mut ledger: MutexGuard<'_, Ledger>) {
        let Ledger { shares, waiting } = &mut *ledger;
        let mut granted = Vec::new();
        waiting.retain(|(client, _), line| {
            while let Some(waiter) =
                line.pop_front_if(|next| shares.admits(&client.party, &client.member, next.amount))
            {
                if !waiter.reply.is_closed() {
                    granted.push((waiter.reply, self.grant(shares, client.clone(), waiter.amount)));
                }
            }
            !line.is_empty()
        });
        // A permit that nobody receives is dropped here, and dropping a permit takes the lock.
        drop(ledger);
        granted.into_iter().for_each(|(reply, permit)| drop(reply.send(permit)));
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Permit {
    /// Changes the charge to a body of `bytes`, and says whether the client's share has room for
    /// that. Growing never waits, or half-read bodies could all wait for one another.
    pub fn resize(&mut self, bytes: usize) -> bool {
        let (old, new) = (self.amount, Amount::one(bytes));
        if new == old {
            return true;
        }
        let Client { party, member } = &self.client;
        let mut ledger = self.budget.ledger();
        ledger.shares.give_back(party, member, old);
        let fits = new.bytes < old.bytes
            || ledger.shares.admits(party, member, Amount { count: 0, ..new });
        self.amount = if fits { new } else { old };
        ledger.shares.take(party, member, self.amount);
        self.budget.hand_on(ledger);
        fits
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut ledger = self.budget.ledger();
        ledger.shares.give_back(&self.client.party, &self.client.member, self.amount);
        self.budget.hand_on(ledger);
    }
}
