//! Reads what a caller hands in: the bytes, their type and the file's name.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use document_filing::extension;
use stagehost_sdk::{Error, Result};

#[derive(Debug, PartialEq)]
pub struct Content<'a> {
    pub bytes: Vec<u8>,
    /// The type that a `data:` URL names.
    pub mime_type: Option<&'a str>,
}

/// Takes either alphabet, with or without padding and white space, bare or in a `data:` URL.
pub fn decode(text: &str) -> Result<Content<'_>> {
    let text = text.trim();
    let (mime_type, encoded) = match text.strip_prefix("data:").and_then(|url| url.split_once(";base64,")) {
        Some((header, encoded)) => (header.split(';').next().filter(|name| !name.is_empty()), encoded),
        None => (None, text),
    };
    let standard = encoded.bytes().filter(|byte| !byte.is_ascii_whitespace()).map(|byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    });
    let bytes = STANDARD_PAD_INDIFFERENT.decode(standard.collect::<Vec<u8>>()).map_err(|_| {
        Error::new("The argument `contentBase64` is not valid base64. Encode the whole file's bytes and send that.")
    })?;
    Ok(Content { bytes, mime_type })
}

pub fn guess_mime_type(file_name: &str) -> &'static str {
    match extension(file_name).unwrap_or_default().to_ascii_lowercase().as_str() {
        "csv" => "text/csv",
        "doc" => "application/msword",
        "docx" => "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
        "eml" => "message/rfc822",
        "gif" => "image/gif",
        "heic" => "image/heic",
        "htm" | "html" => "text/html",
        "jpeg" | "jpg" => "image/jpeg",
        "json" => "application/json",
        "log" | "txt" => "text/plain",
        "md" => "text/markdown",
        "mp3" => "audio/mpeg",
        "mp4" => "video/mp4",
        "pdf" => "application/pdf",
        "png" => "image/png",
        "pptx" => "application/vnd.openxmlformats-officedocument.presentationml.presentation",
        "svg" => "image/svg+xml",
        "tif" | "tiff" => "image/tiff",
        "webp" => "image/webp",
        "xls" => "application/vnd.ms-excel",
        "xlsx" => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        "xml" => "application/xml",
        "yaml" | "yml" => "application/yaml",
        "zip" => "application/zip",
        _ => "application/octet-stream",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_common_spelling_of_base64_is_read() {
        for text in ["+/8=", "+/8", "-_8", " +/\r\n8=\n", "data:;base64,+/8="] {
            assert_eq!(decode(text), Ok(Content { bytes: vec![0xFB, 0xFF], mime_type: None }), "{text:?}");
        }
        assert_eq!(decode("data:text/plain;charset=utf-8;base64,aGk=").unwrap().mime_type, Some("text/plain"));
    }

    #[test]
    fn bad_base64_is_refused_by_name() {
        for text in ["not base64!", "a", "aGk=aGk=", "data:text/plain,hi", "é"] {
            assert!(decode(text).unwrap_err().message.contains("`contentBase64`"), "{text:?}");
        }
    }

    #[test]
    fn a_type_is_guessed_from_the_extension() {
        assert_eq!(["Scan.PDF", "a"].map(guess_mime_type), ["application/pdf", "application/octet-stream"]);
    }
}
