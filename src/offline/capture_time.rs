//! When a bundle was made. Every age in a report ends then, so a time that the objects contradict is not believed.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::collector::Collector;
use super::parts::Part;
use crate::model::time::{hours, human, minutes};
use crate::model::{Kind, SignedDuration, Timestamp};

/// Collecting takes a while, and a kubelet reports only every five minutes.
const SLACK: SignedDuration = SignedDuration::from_mins(15);

pub fn capture_time(part: &Part) -> Option<Timestamp> {
    if part.noted.is_some() || matches!(part.collector, Collector::Unknown | Collector::Inspect) {
        return part.noted;
    }
    let newest = part.objects.newest?;
    let time = by_name(part, newest).or_else(|| by_archive(part, newest))?;
    Some(time.max(newest))
}

fn has_nodes(part: &Part) -> bool {
    part.objects.seen.kinds.contains(&Kind::Nodes)
}

fn by_name(part: &Part, newest: Timestamp) -> Option<Timestamp> {
    let named = part.path.rsplit('/').take(2).find_map(time_in_name)?;
    let lead = named.duration_since(newest);
    // troubleshoot.sh names a bundle in its user's time zone, which is whole half hours off.
    let past_half_hour = (lead + minutes(2)).as_secs() % minutes(30).as_secs();
    let may_be_a_zone = part.collector == Collector::Troubleshoot
        && has_nodes(part)
        && (minutes(28)..hours(15)).contains(&lead)
        && past_half_hour <= minutes(8).as_secs();
    (lead > -SLACK && !may_be_a_zone).then_some(named)
}

fn by_archive(part: &Part, newest: Timestamp) -> Option<Timestamp> {
    let lead = part.packed?.duration_since(newest);
    // A backup is mostly of namespaces, and so has no Nodes whose heartbeats could bear its time out.
    let is_unchecked = part.collector == Collector::Velero && !has_nodes(part);
    if lead > -SLACK && (lead < SLACK || is_unchecked) {
        part.packed
    } else {
        None
    }
}

/// Two captures of one cluster are merged, so what was deleted between them is still there.
pub fn doubt_about_span(parts: &[Part]) -> Option<String> {
    let times = || {
        parts
            .iter()
            .filter(|part| part.has_hosts())
            .filter_map(capture_time)
    };
    let span = times().max()?.duration_since(times().min()?);
    (span > hours(1)).then(|| {
        format!("they were captured {} apart, so what was deleted in between is still listed; audit the later ones alone", human(span))
    })
}

/// As in `support-bundle-2026-03-10T12_00_00`, `insights-2026-03-10-120000.tar.gz` and `daily-20260310120000`.
fn time_in_name(name: &str) -> Option<Timestamp> {
    let digits = |start: usize| {
        let run = name
            .get(start..)?
            .chars()
            .take_while(|letter| letter.is_ascii_digit() || "-_:T".contains(*letter));
        Some(
            run.filter(char::is_ascii_digit)
                .take(15)
                .collect::<String>(),
        )
        .filter(|digits| digits.len() == 14)
    };
    let time = |digits: String| DateTime::strptime("%Y%m%d%H%M%S", digits).ok();
    let civil = name
        .match_indices("20")
        .find_map(|(start, _)| time(digits(start)?))?;
    TimeZone::UTC.to_timestamp(civil).ok()
}
