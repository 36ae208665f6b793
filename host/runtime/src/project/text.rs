//! The one place where a file that someone typed becomes text.

use std::io::{ErrorKind, Read};
use std::path::Path;

use stagehost_process::Problem;
use stagehost_process::spelling::AnySpelling;

/// For settings, grants and skill files.
const MAX_TEXT_BYTES: u64 = 4 << 20;

/// The text of the file `name` in `root`, or `None` if there is no such file.
pub(crate) fn read_text(root: &Path, name: &str) -> Result<Option<String>, Problem> {
    let Some(bytes) = read_bytes(root, name, MAX_TEXT_BYTES)? else { return Ok(None) };
    decode_text(&bytes)
        .map(Some)
        .map_err(|line| Problem::error(name, line, "the text is not UTF-8", "Save the file as UTF-8."))
}

pub(crate) fn read_bytes(root: &Path, name: &str, limit: u64) -> Result<Option<Vec<u8>>, Problem> {
    let path = root.join(name);
    let unreadable = |error: std::io::Error| {
        Problem::error(name, 1, format!("it cannot be read: {error}"), "Check its permissions.")
    };
    let too_large = || Problem::error(name, 1, format!("it is larger than {} MiB", limit >> 20), "Make it smaller.");
    match std::fs::metadata(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        Err(error) => return Err(unreadable(error)),
        Ok(file) if !file.is_file() => return Err(Problem::error(name, 1, "it is not a plain file", "Move it away.")),
        Ok(file) if file.len() > limit => return Err(too_large()),
        Ok(_) => {}
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(Some(bytes)) }
}

/// UTF-8, or UTF-16 with its byte order mark, as text with no mark and `\n` line ends. The error is the line
/// of the first byte that is neither.
pub fn decode_text(bytes: &[u8]) -> Result<String, usize> {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd_byte) = units.as_chunks::<2>();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().filter(|_| odd_byte.is_empty()).ok_or(1_usize)
    };
    let text = match bytes {
        [0xFF, 0xFE, units @ ..] => utf16(units, u16::from_le_bytes)?,
        [0xFE, 0xFF, units @ ..] => utf16(units, u16::from_be_bytes)?,
        _ => str::from_utf8(bytes).map_err(|error| line_at(bytes, error.valid_up_to()))?.to_owned(),
    };
    // UTF-16 without its mark passes for UTF-8 that is full of these.
    if let Some(position) = text.find('\0') {
        return Err(line_at(text.as_bytes(), position));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

pub(crate) fn line_at(text: &[u8], position: usize) -> usize {
    1 + text.iter().take(position).filter(|byte| **byte == b'\n').count()
}

pub(super) fn read_toml<T: serde::de::DeserializeOwned + Default>(root: &Path, name: &str) -> Result<T, Problem> {
    read_text(root, name)?.map_or_else(|| Ok(T::default()), |text| parse_toml(name, &text))
}

pub(crate) fn parse_toml<T: serde::de::DeserializeOwned>(name: &str, text: &str) -> Result<T, Problem> {
    toml::from_str(text).map(|AnySpelling(read)| read).map_err(|error| {
        let line = error.span().map_or(1, |span| line_at(text.as_bytes(), span.start));
        Problem::error(
            name,
            line,
            error.message().trim(),
            "Correct that line; the keys are listed in docs/configuration.md.",
        )
    })
}

pub(super) fn parse_yaml<T: serde::de::DeserializeOwned + Default>(name: &str, text: &str) -> Result<T, Problem> {
    serde_saphyr::from_str::<Option<AnySpelling<T>>>(text).map(|read| read.map_or_else(T::default, |it| it.0)).map_err(
        |error| {
            let line = error.location().map_or(1, |location| location.line() as usize);
            let message = error.without_snippet().to_string();
            Problem::error(
                name,
                line.max(1),
                message.split(" at line ").next().unwrap_or_default(),
                "Correct that line.",
            )
        },
    )
}

pub(super) fn read_json<T: serde::de::DeserializeOwned + Default>(
    root: &Path,
    name: &str,
    shape: &str,
) -> Result<T, Problem> {
    let Some(text) = read_text(root, name)?.filter(|text| !text.trim().is_empty()) else { return Ok(T::default()) };
    serde_json::from_str(&text)
        .map(|AnySpelling(read)| read)
        .map_err(|error| Problem::error(name, error.line(), error.to_string(), format!("Write it as {shape}.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ordinary_way_to_save_a_file_gives_the_same_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let text: String =
                (0..random.usize(..40)).map(|_| random.choice(['a', ' ', '\n', 'ü', '€', '😀']).unwrap()).collect();
            let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
                assert_eq!(decode_text(bytes).as_ref(), Ok(&text));
            }
        }
    }

    #[test]
    fn another_encoding_is_refused_at_its_line() {
        assert_eq!(decode_text(b"one\ntwo\nR\xfcckgabe"), Err(3));
        assert_eq!(decode_text(b"a\0b\0"), Err(1));
    }
}
