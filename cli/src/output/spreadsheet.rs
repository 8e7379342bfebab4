//! CSV that is safe to open in a spreadsheet.

use crate::failure::{Failure, Result};

/// It is printed whole or not at all, since half a bill looks like a whole one.
pub struct Spreadsheet(csv::Writer<Vec<u8>>);

impl Spreadsheet {
    pub fn new(headings: &[&str]) -> Result<Self> {
        let mut sheet = Self(csv::Writer::from_writer(Vec::new()));
        sheet.push(headings.iter().map(|heading| (*heading).to_owned()))?;
        Ok(sheet)
    }

    pub fn push(&mut self, cells: impl Iterator<Item = String>) -> Result {
        self.0.write_record(cells.map(|cell| as_text(&cell))).map_err(Failure::unsuccessful)
    }

    pub fn print(self) -> Result {
        super::bytes(&self.0.into_inner().map_err(|error| Failure::Output(error.into_error()))?)
    }
}

/// An apostrophe keeps a spreadsheet from running the cell as a formula.
fn as_text(cell: &str) -> String {
    let cell = super::inert(cell);
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}
