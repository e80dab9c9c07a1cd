//! Durations as Go programs read and print them.

const SECOND: i64 = 1_000_000_000;
const UNITS: [(&str, i64); 8] = [
    ("h", 3600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("µs", 1_000),
    ("μs", 1_000),
    ("us", 1_000),
    ("ns", 1),
];

/// Nanoseconds in a text such as `1h30m` or `-1.5s`.
pub fn parse(text: &str) -> Option<i64> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |letter: char| letter.is_ascii_digit() || letter == '.';
    let mut total: i64 = 0;
    loop {
        let (number, tail) = rest.split_at_checked(rest.find(|letter| !is_numeric(letter))?)?;
        let (unit, tail) = tail.split_at_checked(tail.find(is_numeric).unwrap_or(tail.len()))?;
        let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit)?;
        let amount: f64 = number.parse().ok()?;
        let whole = (amount.trunc() as i64).checked_mul(*scale)?;
        total = total
            .checked_add(whole)?
            .checked_add((amount.fract() * *scale as f64).round() as i64)?;
        if tail.is_empty() {
            return Some(sign * total);
        }
        rest = tail;
    }
}

/// The text that Consul answers with, such as `1m30s`.
pub fn display(nanoseconds: i64) -> String {
    let sign = if nanoseconds < 0 { "-" } else { "" };
    let size = nanoseconds.saturating_abs();
    let (hours, minutes) = (size / (3600 * SECOND), size / (60 * SECOND) % 60);
    let seconds = (size % (60 * SECOND)) as f64 / SECOND as f64;
    match size {
        1..1_000 => format!("{sign}{size}ns"),
        1_000..1_000_000 => format!("{sign}{}µs", size as f64 / 1e3),
        1_000_000..SECOND => format!("{sign}{}ms", size as f64 / 1e6),
        _ if hours > 0 => format!("{sign}{hours}h{minutes}m{seconds}s"),
        _ if minutes > 0 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{seconds}s"),
    }
}

/// A duration that is not negative.
pub fn parse_std(text: &str) -> Option<std::time::Duration> {
    parse(text)?.try_into().ok().map(std::time::Duration::from_nanos)
}

/// For a duration that the API holds as nanoseconds.
pub const NANOSECONDS: crate::Codec = crate::Codec {
    encode: |json| json.as_str().and_then(parse).map_or(json, Into::into),
    decode: |json| json.as_i64().map(display).map_or(json, Into::into),
};
