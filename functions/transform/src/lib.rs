//! Runs customers' scripts, away from every secret.
//!
//! Both runtimes use [`Children`], which hands each script to a child process. The child is the same
//! program, started with [`CHILD_ARGUMENT`], whose `main` then calls [`child::serve`]. It gives the
//! script to [`engine::run`].

pub mod child;
mod children;
mod deadline;
pub mod engine;
mod frames;
mod line;
mod process;

pub use children::Children;

/// The only argument of a child process.
pub const CHILD_ARGUMENT: &str = "run-scripts";
