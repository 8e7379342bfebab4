//! Hookferry's fakes, simulation and test suites.
