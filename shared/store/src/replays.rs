//! Replays, their daily quota, and recoveries.

use hookferry_domain::event::Expiry;
use hookferry_domain::replay::{Recovery, Replay, record_expiry};
use hookferry_domain::time::DAY;
use hookferry_domain::{EndpointId, OrgRef, ReplayId, Time, Ulid};
use hookferry_ports::Key;
use serde::{Deserialize, Serialize};

use crate::keys::{Collection, key};
use crate::{Listing, Operator, Record};

impl Record for Replay {
    type Owner = OrgRef;
    type Id = (EndpointId, ReplayId);

    fn key(org: &OrgRef, (endpoint, id): &Self::Id) -> Key {
        Collection::Replays(*endpoint).key(org, id.0, id)
    }

    fn row_expiry(&self) -> Expiry {
        Expiry::At(record_expiry(self.id))
    }
}

pub fn replays(org: &OrgRef, endpoint: EndpointId) -> Listing<Replay> {
    Collection::Replays(endpoint).listing(org)
}

/// How many replays an organization has had accepted in the UTC day that ends at `midnight`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplaysToday {
    pub accepted: u64,
    pub midnight: Time,
}

impl Record for ReplaysToday {
    type Owner = OrgRef;
    type Id = Time;

    fn key(org: &OrgRef, midnight: &Time) -> Key {
        Collection::ReplayQuotas.key(org, Ulid::nil(), midnight)
    }

    /// A task that lags must still find the day that its replay was refused in.
    fn row_expiry(&self) -> Expiry {
        Expiry::At(self.midnight + 15 * DAY)
    }
}

impl Record for Recovery {
    type Owner = Operator;
    type Id = ReplayId;

    fn key(_: &Operator, id: &ReplayId) -> Key {
        key("recoveries", id)
    }

    fn row_expiry(&self) -> Expiry {
        Expiry::At(record_expiry(self.id))
    }
}
