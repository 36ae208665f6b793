//! Looks over CEL source without parsing it.

/// The bytes of `source` outside string literals and comments, with their offsets.
fn code_bytes(source: &str) -> impl Iterator<Item = (usize, u8)> {
    let bytes = source.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            match *bytes.get(at..)? {
                [] => return None,
                [b'"' | b'\'', ..] => at = end_of_string(bytes, at),
                [b'/', b'/', ..] => at += bytes[at..].iter().take_while(|byte| **byte != b'\n').count(),
                [byte, ..] => {
                    at += 1;
                    return Some((at - 1, byte));
                }
            }
        }
    })
}

fn end_of_string(bytes: &[u8], start: usize) -> usize {
    let is_raw = matches!(bytes[..start], [.., b'r' | b'R'] | [.., b'r' | b'R', b'b' | b'B']);
    let triple = [bytes[start]; 3];
    let quote = if bytes[start..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let mut at = start + quote.len();
    while at < bytes.len() && !bytes[at..].starts_with(quote) {
        at += if bytes[at] == b'\\' && !is_raw { 2 } else { 1 };
    }
    at + quote.len()
}

/// The offset of the `}` that closes an expression which starts at the beginning of `source`.
pub fn closing_brace(source: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, byte) in code_bytes(source) {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 0 => return Some(at),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// At least as many as the operators in `source`. Strings count too, as the parser reads a broken one as code.
pub fn operators(source: &str) -> usize {
    let memberships = source.split("in").skip(1).filter(|rest| !rest.starts_with(char::is_alphanumeric)).count();
    memberships
        + source.replace("==", "=").matches(['+', '-', '*', '/', '%', '<', '>', '=', '!', '?', '.', '[']).count()
}
