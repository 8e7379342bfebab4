//! The commands that call the API.

pub mod attempts;
pub mod dead_letters;
pub mod deliveries;
pub mod endpoints;
pub mod event_types;
pub mod events;
pub mod import;
pub mod keys;
pub mod operator;
pub mod organizations;
pub mod portal_link;
pub mod replay;
pub mod send;
pub mod streams;
pub mod transformations;
