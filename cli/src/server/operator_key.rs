//! The operator key of a data directory. Only its hash is stored.

use hookferry_domain::access::{generate_key, hash_key};
use hookferry_embedded::Database;
use hookferry_ports::{Fault, Random, SystemRandom};

use super::Error;

const SETTING: &str = "operator_key_hash";
const MIN_CHARACTERS: usize = 24;

pub fn generate() -> String {
    generate_key(SystemRandom.key_material())
}

/// Checked here, not by the argument parser, which would quote the key in its error.
pub fn check(given: &str) -> Result<&str, Error> {
    // A header's value loses the spaces around it, and a key read from a file may end in a newline.
    let key = given.trim();
    if key.chars().count() < MIN_CHARACTERS {
        return Err(Error::OperatorKey("must have at least 24 characters"));
    }
    if key.contains(char::is_control) {
        return Err(Error::OperatorKey("must have no control characters, as a header carries it"));
    }
    Ok(key)
}

pub struct OperatorKey {
    pub hash: String,
    /// The key itself, on the one start that makes it.
    pub made: Option<String>,
    stored_hash: Option<String>,
}

impl OperatorKey {
    /// The key that was given, or else the stored one, or else a new one.
    pub fn choose(database: &Database, given: Option<&str>) -> Result<Self, Fault> {
        let stored_hash = database.setting(SETTING)?;
        if let Some(hash) = given.map(hash_key).or_else(|| stored_hash.clone()) {
            return Ok(Self { hash, made: None, stored_hash });
        }
        let key = generate();
        Ok(Self { hash: hash_key(&key), made: Some(key), stored_hash })
    }

    /// Whether no earlier start got as far as [`Self::save`].
    pub fn is_first_start(&self) -> bool {
        self.stored_hash.is_none()
    }

    /// A given key replaces the stored one for good, so leaving the flag out later does not bring
    /// back a key that has leaked.
    pub async fn save(&self, database: &Database) -> Result<(), Fault> {
        if self.stored_hash.as_ref() != Some(&self.hash) {
            database.save_setting(SETTING, self.hash.clone()).await?;
        }
        Ok(())
    }
}
