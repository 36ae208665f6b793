//! Working time, as in `1d 2h 30m`. A day has eight hours and a week five days.

pub const WEEK: u64 = 5 * 8 * 3_600;
const UNITS: [(char, u64); 4] = [('w', WEEK), ('d', 8 * 3_600), ('h', 3_600), ('m', 60)];

/// In seconds.
pub fn read(text: &str) -> Option<u64> {
    read_in(text, &UNITS).map(|seconds| seconds.round() as u64)
}

/// The sum of amounts in `units`, of which the last is meant where none is given.
pub fn read_in(text: &str, units: &[(char, u64)]) -> Option<f64> {
    let text = text.trim().to_lowercase();
    let amount = |part: &str| {
        let named = units.iter().find_map(|(letter, size)| Some((part.strip_suffix(*letter)?, size)));
        let (number, size) = named.or(units.last().map(|(_, size)| (part, size)))?;
        let number =
            Some(number.trim()).filter(|number| number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'));
        Some(number?.parse::<f64>().ok()? * *size as f64)
    };
    let parts = text.split_inclusive(|letter| units.iter().any(|(unit, _)| *unit == letter));
    parts.map(amount).sum::<Option<f64>>().filter(|_| !text.is_empty())
}

pub fn write(mut seconds: u64) -> String {
    let mut parts = Vec::new();
    for (letter, size) in UNITS {
        if seconds >= size {
            parts.push(format!("{}{letter}", seconds / size));
        }
        seconds %= size;
    }
    parts.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_minutes_come_back_from_their_text() {
        for seconds in (60..3 * WEEK).step_by(7 * 60) {
            assert_eq!(read(&write(seconds)), Some(seconds));
        }
        assert_eq!(["1.5H", "1h30m", "90"].map(read), [Some(5_400); 3]);
        assert_eq!(["", "h", "-1h", "soon", "1e3", "1h 2x"].map(read), [None; 6]);
    }
}
