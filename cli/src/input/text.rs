//! From a file's bytes to text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use hookferry_web::MAX_BODY_BYTES;
use serde_json::value::RawValue;

/// The file at `path`, or standard input for `-`.
pub fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// UTF-8, or UTF-16 with a byte order mark, read as UTF-8. What is read must pass [`Text::check`].
pub struct Text {
    decoded: Box<dyn Read + Send>,
    is_utf16: bool,
}

impl Text {
    pub fn new(bytes: impl Read + Send + 'static) -> io::Result<Self> {
        let mut bytes = BufReader::new(bytes);
        let is_utf16 = matches!(bytes.fill_buf()?, [0xfe | 0xff, ..]);
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self { decoded: Box::new(decoded), is_utf16 })
    }

    /// Refuses bytes that were not text. The decoder leaves them be in UTF-8, and in UTF-16 puts
    /// U+FFFD in their place.
    pub fn check<'a>(&self, read: &'a [u8]) -> Result<&'a str, &'static str> {
        match str::from_utf8(read) {
            Err(_) => Err("holds bytes that are not UTF-8; save the file as UTF-8"),
            Ok(text) if self.is_utf16 && text.contains(char::REPLACEMENT_CHARACTER) => {
                Err("holds bytes that are not UTF-16, or U+FFFD, which can be written as \\ufffd")
            }
            Ok(text) => Ok(text),
        }
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoded.read(buffer)
    }
}

/// An argument that is JSON, `@FILE` or `@-`. The JSON is kept as it is written.
pub fn parse_json(argument: &str) -> Result<Box<RawValue>, String> {
    let Some(path) = argument.strip_prefix('@') else {
        return serde_json::from_str(argument)
            .map_err(|error| format!("not JSON ({error}); to read a file, write @FILE"));
    };
    serde_json::from_str(&read_file(path)?)
        .map_err(|error| format!("the file is not one JSON value: {error}"))
}

/// The text of a file that is to go into one request.
pub fn read_file(path: &str) -> Result<String, String> {
    read_text(path, MAX_BODY_BYTES)
}

pub fn read_text(path: &str, most_bytes: usize) -> Result<String, String> {
    let mut text = open(path.as_ref()).and_then(Text::new).map_err(|error| error.to_string())?;
    let mut read = Vec::new();
    let most = most_bytes as u64 + 1;
    text.by_ref().take(most).read_to_end(&mut read).map_err(|error| error.to_string())?;
    if read.len() > most_bytes {
        return Err(format!("the file is over the limit of {} MiB", most_bytes >> 20));
    }
    text.check(&read).map(str::to_owned).map_err(|problem| format!("the file {problem}"))
}
