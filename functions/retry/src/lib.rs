//! Times Hookferry's long waits.
