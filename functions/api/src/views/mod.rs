//! The shapes that several routes answer with.

mod attempt;
mod delivery;
mod endpoint;

pub use attempt::{AttemptStatus, AttemptView, show_attempts};
pub use delivery::{DeliveryView, as_of_now, find_delivery};
pub use endpoint::{EndpointView, show_endpoint};
