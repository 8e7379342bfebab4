//! What travels on a child's pipes: a length in four bytes, and then that much JSON.

use std::io::{self, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Above any script and any result. It bounds what a child that has gone wrong can make its parent hold.
const MAX_BYTES: usize = 8 << 20;

/// In one write, so that the reader wakes once.
pub fn write(pipe: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut frame = vec![0; 4];
    serde_json::to_writer(&mut frame, value)?;
    let length = frame.len() as u32 - 4;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    pipe.write_all(&frame)
}

pub fn read<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    pipe.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MAX_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut json = vec![0; length];
    pipe.read_exact(&mut json)?;
    // Serde's own message could quote a payload.
    serde_json::from_slice(&json).map_err(|_| io::ErrorKind::InvalidData.into())
}
