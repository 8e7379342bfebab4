//! `hookferry keygen`

use std::io::{self, Write};

use hookferry_domain::access::hash_key;

use super::{Error, operator_key};

#[derive(clap::Args)]
pub struct Keygen {
    /// Print {"key": …, "hash": …}
    #[arg(long)]
    json: bool,
}

impl Keygen {
    pub fn run(self) -> Result<(), Error> {
        let key = operator_key::generate();
        let hash = hash_key(&key);
        let text = if self.json {
            serde_json::json!({ "key": key, "hash": hash }).to_string()
        } else {
            format!("Operator key (keep it secret):  {key}\nOperatorKeyHash for the stack:  {hash}")
        };
        Ok(writeln!(io::stdout(), "{text}")?)
    }
}
