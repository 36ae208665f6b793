//! Tool names that every client accepts.

use stagehost_store::Digest;

/// Clients put `mcp__stagehost__` in front, and the strictest then allow 60 characters.
const LONGEST_NAME: usize = 44;

/// `wanted`, changed as little as clients need, and so that it is not one that `is_taken`.
pub(super) fn fit(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut plain = String::new();
    for letter in
        wanted.chars().map(|letter| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' })
    {
        // Some clients split names at a double underscore, and one at either end would make another.
        if letter != '_' || !(plain.is_empty() || plain.ends_with('_')) {
            plain.push(letter);
        }
    }
    let plain = plain.trim_end_matches('_');
    if (1..=LONGEST_NAME).contains(&plain.len()) && !is_taken(plain) {
        return plain.to_owned();
    }
    // The end tells tools apart best, so it is the middle that gives way to a digest.
    let last_part = plain.rfind("--").map_or(24, |start| plain.len() - start);
    let (head, tail) = plain.split_at(plain.len().saturating_sub(last_part.min(LONGEST_NAME - 10)));
    let head = &head[..head.len().min(LONGEST_NAME - tail.len() - 6)];
    let joint = if tail.starts_with('-') { "" } else { "-" };
    let candidate = |tries: u32| {
        let digest = Digest::of(format!("{wanted}/{tries}").as_bytes());
        let name = format!("{}-{}{joint}{tail}", head.trim_end_matches('-'), &digest.as_str()[..4]);
        name.trim_matches(['-', '_']).to_owned()
    };
    (0..).map(candidate).find(|name| !is_taken(name)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_name_that_fits_is_kept_and_a_long_one_keeps_its_slice() {
        assert_eq!(fit("refund--approve", |_| false), "refund--approve");
        let long = fit("process-tiered-customer-discount--slice-1-request-discount", |_| false);
        assert!(long.starts_with("process-") && long.ends_with("--slice-1-request-discount"), "{long}");
    }

    #[test]
    fn any_names_come_out_distinct_short_and_plain() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut taken = BTreeSet::new();
        for _ in 0..3_000 {
            let wanted: String =
                (0..random.usize(..90)).map(|_| random.choice(['a', 'B', '_', '-', '.', ' ', 'ü']).unwrap()).collect();
            let name = fit(&wanted, |name| taken.contains(name));
            assert!(
                (1..=LONGEST_NAME).contains(&name.len()) && !format!("_{name}_").contains("__"),
                "{wanted:?} became {name:?}"
            );
            assert!(name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter)), "{name:?}");
            assert!(taken.insert(name));
        }
    }
}
