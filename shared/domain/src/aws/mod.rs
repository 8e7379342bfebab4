//! Queues, buses and buckets as destinations. Each is reached by plain signed HTTP requests, which
//! go through the same sender as any other.

mod answer;
mod destination;
mod names;
mod parcel;
mod roles;
mod signing;

pub use answer::{Service, denies_keys, judge};
pub use destination::{Access, AwsChoice, AwsDestination};
pub use names::{MalformedRole, Role, Roles};
pub use parcel::Parcel;
pub use roles::{OwnIdentity, external_id};
pub use signing::{AwsSettings, Call, Keys, MalformedServiceUrl, ServiceUrl};
