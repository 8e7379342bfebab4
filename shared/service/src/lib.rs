//! Steps that several of Hookferry's functions take.
