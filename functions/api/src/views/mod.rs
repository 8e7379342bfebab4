//! The shapes that several routes answer with.

mod attempt;
mod delivery;
mod endpoint;

pub use attempt::{AttemptStatus, AttemptView};
pub use delivery::DeliveryView;
pub use endpoint::EndpointView;
