//! A pack's deltas. gix applies them only within a pack file that has an index.

use crate::{Result, invalid};

pub(super) struct Delta<'a> {
    base_bytes: u64,
    /// What it says that it makes, to be checked before it is applied.
    pub result_bytes: u64,
    instructions: &'a [u8],
}

impl<'a> Delta<'a> {
    pub(super) fn parse(mut instructions: &'a [u8]) -> Result<Self> {
        let sizes = size(&mut instructions).zip(size(&mut instructions));
        let (base_bytes, result_bytes) = sizes.ok_or_else(|| invalid!("A delta of the pack has no sizes."))?;
        Ok(Self { base_bytes, result_bytes, instructions })
    }

    pub(super) fn apply(&self, base: &[u8]) -> Result<Vec<u8>> {
        let result = (base.len() as u64 == self.base_bytes).then(|| self.follow(base)).flatten();
        result.ok_or_else(|| invalid!("A delta of the pack does not fit its base."))
    }

    fn follow(&self, base: &[u8]) -> Option<Vec<u8>> {
        let (mut rest, length) = (self.instructions, usize::try_from(self.result_bytes).ok()?);
        let mut result = Vec::with_capacity(length);
        while let Some(&instruction) = rest.split_off_first() {
            let piece = match instruction {
                0 => return None,
                1..0x80 => rest.split_off(..usize::from(instruction))?,
                _ => {
                    let (start, count) =
                        (field(instruction & 0xf, &mut rest)?, field(instruction >> 4 & 7, &mut rest)?);
                    base.get(start..)?.get(..if count == 0 { 0x10000 } else { count })?
                }
            };
            if result.len() + piece.len() > length {
                return None;
            }
            result.extend_from_slice(piece);
        }
        (result.len() == length).then_some(result)
    }
}

/// Seven bits a byte, lowest first.
fn size(bytes: &mut &[u8]) -> Option<u64> {
    let mut size = 0;
    for shift in (0..63).step_by(7) {
        let byte = bytes.split_off_first()?;
        size |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(size);
        }
    }
    None
}

/// Each bit of `present` says whether one byte of the number follows, or is zero.
fn field(present: u8, bytes: &mut &[u8]) -> Option<usize> {
    let mut places = (0..4).filter(|place| present >> place & 1 == 1);
    places.try_fold(0, |number, place| Some(number | usize::from(*bytes.split_off_first()?) << (8 * place)))
}
