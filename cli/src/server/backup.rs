//! `hookferry backup`

use std::io::{self, Write};
use std::path::PathBuf;

use hookferry_embedded::{DATABASE_FILE, back_up};
use indicatif::HumanBytes;

use super::{DataDir, Error};

#[derive(clap::Args)]
pub struct Backup {
    /// The copy to make, which must not exist yet
    file: PathBuf,
    #[command(flatten)]
    data: DataDir,
}

impl Backup {
    pub fn run(self) -> Result<(), Error> {
        let size = HumanBytes(back_up(&self.data.data_dir, &self.file)?);
        Ok(writeln!(
            io::stdout(),
            "Wrote {} ({size}). To restore it, put it in an empty directory as {DATABASE_FILE}.",
            self.file.display()
        )?)
    }
}
