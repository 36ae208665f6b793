//! The encodings that editors save JSON in. A file is written back in the one that it had.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16LittleEndian,
    Utf16BigEndian,
}

impl Encoding {
    /// The text without its byte-order mark, or `None` if the bytes are in some other encoding.
    pub fn decode(bytes: Vec<u8>) -> Option<(String, Self)> {
        let (text, encoding) = match bytes.as_slice() {
            [0xEF, 0xBB, 0xBF, rest @ ..] => (str::from_utf8(rest).ok()?.to_owned(), Self::Utf8WithBom),
            [0xFF, 0xFE, rest @ ..] => (from_utf16(rest, u16::from_le_bytes)?, Self::Utf16LittleEndian),
            [0xFE, 0xFF, rest @ ..] => (from_utf16(rest, u16::from_be_bytes)?, Self::Utf16BigEndian),
            _ => (String::from_utf8(bytes).ok()?, Self::Utf8),
        };
        // UTF-32, and UTF-16 without a mark, get this far with a NUL at the start.
        text.bytes().take(2).all(|byte| byte != 0).then_some((text, encoding))
    }

    pub fn encode(self, text: String) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into_bytes(),
            Self::Utf8WithBom => ["\u{feff}", &text].concat().into_bytes(),
            Self::Utf16LittleEndian => to_utf16(&text, u16::to_le_bytes),
            Self::Utf16BigEndian => to_utf16(&text, u16::to_be_bytes),
        }
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).map(Result::ok).collect()
}

fn to_utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(bytes).collect()
}

#[cfg(test)]
mod tests {
    use super::Encoding::{self, *};

    #[test]
    fn each_encoding_survives_a_round_trip() {
        let text = "[\r\n\"é🙂\"]";
        for encoding in [Utf8, Utf8WithBom, Utf16LittleEndian, Utf16BigEndian] {
            assert_eq!(Encoding::decode(encoding.encode(text.into())), Some((text.into(), encoding)));
        }
        assert_eq!(Utf16LittleEndian.encode("[".into()), b"\xFF\xFE[\0");
    }

    #[test]
    fn other_encodings_are_refused() {
        let cases: [&[u8]; 5] = [b"[\"\xE9\"]", b"[\0]\0", b"\0[\0]", b"\xFF\xFE[", b"\xFF\xFE\0\0[\0\0\0"];
        for bytes in cases {
            assert_eq!(Encoding::decode(bytes.to_vec()), None, "{bytes:?}");
        }
    }
}
