//! The file's layout and its version.

use std::path::Path;

use rusqlite::Connection;

use crate::OpenError;

/// "hfry", in the header field that SQLite keeps for telling applications' files apart.
const APPLICATION_ID: i32 = 0x6866_7279;
const FORMAT: i32 = 1;

#[derive(PartialEq)]
pub(crate) enum Contents {
    Nothing,
    Ours,
}

/// Refuses a file that this version would misread, without changing it.
pub(crate) fn inspect(connection: &Connection, path: &Path) -> Result<Contents, OpenError> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    let header: (i32, i32, i32) =
        connection.query_row(sql, [], |row| row.try_into()).map_err(OpenError::sqlite(path))?;
    match header {
        (0, 0, 0) => Ok(Contents::Nothing),
        (APPLICATION_ID, FORMAT, _) => Ok(Contents::Ours),
        (APPLICATION_ID, found, _) if found > FORMAT => {
            Err(OpenError::NewerFormat { path: path.into(), found, known: FORMAT })
        }
        _ => Err(OpenError::NotOurs(path.into())),
    }
}

pub(crate) fn create(connection: &Connection) -> rusqlite::Result<()> {
    let transaction = connection.unchecked_transaction()?;
    transaction.execute_batch(include_str!("schema.sql"))?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", FORMAT)?;
    transaction.commit()
}
