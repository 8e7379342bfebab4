//! Finding the JSON objects in a text of any length: JSON Lines, arrays, or objects that each
//! take several lines. Only the object being read is held in memory.

use std::fmt;
use std::io::{self, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Text;

/// Where something is in the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Place {
    pub line: usize,
    /// Its number in an array, whose items may all be on one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.line)?;
        self.item.map_or(Ok(()), |item| write!(f, ", item {item}"))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct BadInput {
    pub place: Place,
    pub problem: String,
    /// Whether there is no telling where the next object starts, so that the rest was not read.
    pub ends_reading: bool,
}

pub struct JsonObjects {
    cursor: Cursor,
    longest: usize,
    /// Inside an array, how many of its items have begun.
    items: Option<usize>,
    ended: bool,
}

/// What is wrong with the text at the cursor, and how many bytes ahead that showed.
struct Flaw {
    problem: String,
    offset: usize,
}

impl JsonObjects {
    /// An object of more than `longest` bytes is refused.
    pub fn new(text: Text, longest: usize) -> Self {
        let cursor = Cursor { text, buffer: Vec::new(), start: 0, line: 1, exhausted: false };
        Self { cursor, longest, items: None, ended: false }
    }

    fn place(&self) -> Place {
        Place { line: self.cursor.line, item: self.items }
    }

    fn read_next(&mut self) -> io::Result<Option<Result<(Place, String), BadInput>>> {
        loop {
            match (self.cursor.peek(0)?, self.items) {
                (None, None) => return Ok(None),
                (None, Some(_)) => {
                    return Err(io::Error::other("the input ends before the array's ]"));
                }
                (Some(b'['), None) => self.items = Some(0),
                (Some(b']'), Some(_)) => self.items = None,
                (Some(b' ' | b'\t' | b'\r' | b'\n' | b','), _) => {}
                _ => break,
            }
            self.cursor.advance(1);
        }
        self.items = self.items.map(|count| count + 1);
        let place = self.place();
        let length = match self.measure_object()? {
            Ok(length) => length,
            Err(flaw) => return Ok(Some(Err(self.recover(flaw)?))),
        };
        let json = self.cursor.text.check(self.cursor.ahead(length)).map(str::to_owned);
        self.cursor.advance(length);
        Ok(Some(json.map(|json| (place, json)).map_err(|problem| BadInput {
            place,
            problem: format!("the event {problem}"),
            ends_reading: false,
        })))
    }

    /// The length of the object at the cursor.
    fn measure_object(&mut self) -> io::Result<Result<usize, Flaw>> {
        let flaw = |problem: &str, offset| Ok(Err(Flaw { problem: problem.to_owned(), offset }));
        if self.cursor.peek(0)? != Some(b'{') {
            return flaw("expected a JSON object, which starts with {", 0);
        }
        let mut ahead = Lookahead { cursor: &mut self.cursor, offset: 0 }.take(self.longest as u64);
        let parsed =
            IgnoredAny::deserialize(&mut serde_json::Deserializer::from_reader(&mut ahead));
        let length = ahead.get_ref().offset;
        match parsed {
            Ok(_) => {}
            Err(error) if error.is_io() => return Err(error.into()),
            Err(_) if length == self.longest => {
                return flaw(&format!("the event is over the limit of {length} bytes"), 0);
            }
            Err(error) if error.is_eof() => return flaw("the input ends inside this object", 0),
            Err(error) => {
                return flaw(&format!("not JSON: {}", without_position(&error)), length - 1);
            }
        }
        // A stray } ends an object early. Sent like that, it would be sent again once mended.
        for offset in length..length + self.longest {
            match self.cursor.peek(offset)? {
                Some(b' ' | b'\t' | b',') => {}
                None | Some(b'\r' | b'\n' | b'{') => break,
                Some(b']') if self.items.is_some() => break,
                Some(_) => {
                    return flaw("not JSON: there is more after the object's closing }", offset);
                }
            }
        }
        Ok(Ok(length))
    }

    /// Goes on with the next line if that starts an object, as it does in JSON Lines.
    fn recover(&mut self, Flaw { mut problem, offset }: Flaw) -> io::Result<BadInput> {
        let mut place = self.place();
        let lines_further = count_lines(self.cursor.ahead(offset));
        self.cursor.skip_while(|byte| byte != b'\n')?;
        let mut indented = false;
        self.cursor.skip_while(|byte| {
            indented = if byte.is_ascii_whitespace() { byte != b'\n' } else { indented };
            byte.is_ascii_whitespace()
        })?;
        let ends_reading = match self.cursor.peek(0)? {
            _ if self.items.is_some() => true,
            next => next.is_some_and(|byte| byte != b'{' || indented),
        };
        if lines_further > 0 && ends_reading {
            problem = format!("{problem}, in the object that starts on line {}", place.line);
            place.line += lines_further;
        } else if lines_further > 0 {
            "not JSON: the line ends inside its object".clone_into(&mut problem);
        }
        Ok(BadInput { place, problem, ends_reading })
    }
}

impl Iterator for JsonObjects {
    type Item = Result<(Place, String), BadInput>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let next = self.read_next().unwrap_or_else(|error| {
            Some(Err(BadInput {
                place: self.place(),
                problem: error.to_string(),
                ends_reading: true,
            }))
        });
        self.ended = matches!(next, Some(Err(BadInput { ends_reading: true, .. })));
        next
    }
}

/// `serde_json` counts lines from the start of one object, which would mislead.
pub fn without_position(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).to_owned()
}

fn count_lines(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| **byte == b'\n').count()
}

/// A position in a text, from which one can look ahead without moving.
struct Cursor {
    text: Text,
    buffer: Vec<u8>,
    /// The position, in `buffer`.
    start: usize,
    line: usize,
    exhausted: bool,
}

impl Cursor {
    fn peek(&mut self, offset: usize) -> io::Result<Option<u8>> {
        while self.start + offset >= self.buffer.len() && !self.exhausted {
            self.read_more()?;
        }
        Ok(self.buffer.get(self.start + offset).copied())
    }

    fn read_more(&mut self) -> io::Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        let mut chunk = [0; 16 * 1024];
        let length = self.text.read(&mut chunk)?;
        self.buffer.extend(&chunk[..length]);
        self.exhausted = length == 0;
        Ok(())
    }

    /// Bytes that have been peeked at.
    fn ahead(&self, length: usize) -> &[u8] {
        &self.buffer[self.start..][..length]
    }

    fn advance(&mut self, length: usize) {
        self.line += count_lines(self.ahead(length));
        self.start += length;
    }

    fn skip_while(&mut self, mut skips: impl FnMut(u8) -> bool) -> io::Result<()> {
        while self.peek(0)?.is_some_and(&mut skips) {
            self.advance(1);
        }
        Ok(())
    }
}

/// Feeds a parser a byte at a time, so that `offset` is how far it has got.
struct Lookahead<'a> {
    cursor: &'a mut Cursor,
    offset: usize,
}

impl Read for Lookahead<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(slot), Some(byte)) = (buffer.first_mut(), self.cursor.peek(self.offset)?) else {
            return Ok(0);
        };
        *slot = byte;
        self.offset += 1;
        Ok(1)
    }
}

#[cfg(test)]
mod tests;
