//! Reading and writing times and ages.

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};

const LONGEST_DURATION: SignedDuration = SignedDuration::from_hours(24 * 365);

pub const fn minutes(count: i64) -> SignedDuration {
    SignedDuration::from_mins(count)
}

pub const fn hours(count: i64) -> SignedDuration {
    SignedDuration::from_hours(count)
}

/// `time + duration`, stopping at the ends of the calendar.
pub fn after(time: Timestamp, duration: SignedDuration) -> Timestamp {
    time.saturating_add(duration).unwrap_or(time)
}

/// An age as `oc get` prints it: `45s`, `12m`, `3h5m`, `2d4h`.
pub fn human(age: SignedDuration) -> String {
    let seconds = age.as_secs().max(0);
    let pair = |large: i64, unit: char, small: i64, next: char| match small {
        0 => format!("{large}{unit}"),
        _ => format!("{large}{unit}{small}{next}"),
    };
    match seconds {
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{}m", seconds / 60),
        3600..172_800 => pair(seconds / 3600, 'h', seconds % 3600 / 60, 'm'),
        _ => pair(seconds / 86_400, 'd', seconds % 86_400 / 3600, 'h'),
    }
}

pub fn parse_duration(text: &str) -> Result<SignedDuration, String> {
    let text = text.trim().to_ascii_lowercase();
    if text == "0" {
        return Ok(SignedDuration::ZERO);
    }
    let days_are_24_hours = jiff::SpanRelativeTo::days_are_24_hours();
    text.parse::<jiff::Span>()
        .and_then(|span| span.to_duration(days_are_24_hours))
        .ok()
        .filter(|duration| (SignedDuration::ZERO..=LONGEST_DURATION).contains(duration))
        .ok_or_else(|| {
            format!("{text:?} is not a duration from 0s to 365d; write it like 90s, 15m or 1h30m")
        })
}

/// RFC 3339, Go's default layout, or a date and time without a zone, which is taken as UTC.
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    let text = text.trim();
    let go_layout = || {
        text.split_whitespace()
            .take(3)
            .collect::<Vec<_>>()
            .join(" ")
    };
    text.parse::<Timestamp>()
        .or_else(|_| Timestamp::strptime("%Y-%m-%d %H:%M:%S%.f %z", go_layout()))
        .or_else(|_| {
            let civil: DateTime = text.trim_end_matches(" UTC").parse()?;
            TimeZone::UTC.to_timestamp(civil)
        })
        .map_err(|_| format!("{text:?} is not a time; write it like 2026-01-05T10:00:00Z"))
}

/// RFC 3339 and nothing looser, for where a ticket number or a date must not pass for a time.
pub fn parse_rfc3339(text: &str) -> Option<Timestamp> {
    let time = chrono::DateTime::parse_from_rfc3339(text.trim()).ok()?;
    Timestamp::new(
        time.timestamp(),
        time.timestamp_subsec_nanos().try_into().ok()?,
    )
    .ok()
}

pub fn clock(time: Timestamp) -> String {
    time.strftime("%H:%M:%S UTC").to_string()
}

pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_in_their_common_spellings() {
        for text in [
            "2026-01-05T10:00:00Z",
            "2026-01-05T02:00:00.000-08:00",
            "2026-01-05 10:00:00",
            "2026-01-05 10:00:00 UTC",
            "2026-01-05 11:00:00.000000000 +0100 CET m=+0.38",
            "2026-01-05 11:00:00 +0100 CET",
        ] {
            assert_eq!(
                parse_time(text).unwrap().to_string(),
                "2026-01-05T10:00:00Z",
                "{text}"
            );
        }
        assert!(parse_time("05/01/2026").is_err());
    }

    #[test]
    fn durations_are_bounded() {
        assert_eq!(parse_duration("1h30m"), Ok(minutes(90)));
        assert_eq!(parse_duration("2d"), Ok(hours(48)));
        for bad in ["-5m", "15", "400d", "soon", ""] {
            assert!(parse_duration(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn ages_read_like_those_of_oc() {
        let ages = [-3, 59, 60, 3600, 11_100, 187_200].map(|s| human(SignedDuration::from_secs(s)));
        assert_eq!(ages, ["0s", "59s", "1m", "1h", "3h5m", "2d4h"]);
    }
}
