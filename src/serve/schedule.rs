//! Kubernetes CronJob schedules, in UTC. The `cron` crate differs in its seconds field, its weekday
//! numbers, its steps and how it joins day and weekday, so each field is expanded to a plain list first.

use std::str::FromStr;
use std::time::Duration;

use crate::model::time::{after, parse_duration};
use crate::model::{SignedDuration, Timestamp};

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
/// Enough runs of an every-minute schedule to span a week, and so its longest gap.
const RUNS_SAMPLED: usize = 11_000;

#[derive(Debug, Clone)]
pub enum Schedule {
    /// Whichever comes first.
    Cron(Vec<cron::Schedule>),
    Every(SignedDuration),
}

struct Field {
    values: Vec<u32>,
    is_any: bool,
}

fn expand(
    text: &str,
    what: &str,
    (low, high): (u32, u32),
    names: &[&str],
) -> Result<Field, String> {
    let invalid = || format!("{text:?} is not a valid {what} ({low}-{high})");
    let value = |word: &str| {
        let named = names
            .iter()
            .position(|name| word.eq_ignore_ascii_case(name))
            .map(|index| index as u32 + low);
        named
            .or(word.parse().ok())
            .filter(|value| (low..=high).contains(value))
            .ok_or_else(invalid)
    };
    let mut field = Field {
        values: Vec::new(),
        is_any: false,
    };
    for part in text.split(',') {
        let (range, step) = part
            .split_once('/')
            .map_or((part, None), |(range, step)| (range, Some(step)));
        let stride = step
            .map_or(Ok(1), str::parse)
            .ok()
            .filter(|stride| *stride > 0)
            .ok_or_else(invalid)?;
        let (first, last) = match range.split_once('-') {
            _ if matches!(range, "*" | "?") => (low, high),
            Some((first, last)) => (value(first)?, value(last)?),
            None if step.is_some() => (value(range)?, high),
            None => (value(range)?, value(range)?),
        };
        if first > last {
            return Err(invalid());
        }
        field.is_any |= matches!(range, "*" | "?") && stride == 1;
        field.values.extend((first..=last).step_by(stride));
    }
    Ok(field)
}

fn cron_schedules(text: &str) -> Result<Vec<cron::Schedule>, String> {
    let [minute, hour, day, month, weekday] = text.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return Err("a schedule has five fields (minute hour day month weekday), as in \"*/5 * * * *\"; times are UTC"
            .to_owned());
    };
    let joined = |values: &[u32]| {
        values
            .iter()
            .map(u32::to_string)
            .collect::<Vec<_>>()
            .join(",")
    };
    let (minutes, hours) = (
        expand(minute, "minute", (0, 59), &[])?,
        expand(hour, "hour", (0, 23), &[])?,
    );
    let (days, months) = (
        expand(day, "day", (1, 31), &[])?,
        expand(month, "month", (1, 12), &MONTHS)?,
    );
    let weekdays = expand(weekday, "weekday", (0, 7), &WEEKDAYS)?;
    // The crate counts Sunday as 1. Sunday as 7 is only taken when it is written.
    let written = weekdays
        .values
        .iter()
        .filter(|value| **value < 7 || weekday.contains('7'));
    let shifted = joined(&written.map(|value| value % 7 + 1).collect::<Vec<_>>());
    let dates = match days.is_any || weekdays.is_any {
        true => vec![(joined(&days.values), shifted)],
        false => vec![
            (joined(&days.values), "*".to_owned()),
            ("*".to_owned(), shifted),
        ],
    };
    let (minutes, hours, months) = (
        joined(&minutes.values),
        joined(&hours.values),
        joined(&months.values),
    );
    let parse = |(days, weekdays)| {
        format!("0 {minutes} {hours} {days} {months} {weekdays}")
            .parse()
            .map_err(|_| "it is not a valid schedule".to_owned())
    };
    dates.into_iter().map(parse).collect()
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(every) = text.trim().strip_prefix("@every ") {
            let every = parse_duration(every)?;
            return if every.as_secs() < 1 {
                Err("@every needs at least 1s".to_owned())
            } else {
                Ok(Self::Every(every))
            };
        }
        let schedule = Self::Cron(cron_schedules(match text.trim() {
            "@hourly" => "0 * * * *",
            "@daily" | "@midnight" => "0 0 * * *",
            "@weekly" => "0 0 * * 0",
            "@monthly" => "0 0 1 * *",
            "@yearly" | "@annually" => "0 0 1 1 *",
            fields => fields,
        })?);
        schedule
            .next_after(Timestamp::now())
            .map(|_| schedule)
            .ok_or_else(|| "it names a date that never comes".to_owned())
    }
}

impl Schedule {
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Every(every) => Some(after(time, *every)),
            Self::Cron(schedules) => {
                let start = chrono::DateTime::from_timestamp(time.as_second(), 0)?;
                let next = schedules
                    .iter()
                    .filter_map(|schedule| schedule.after(&start).next())
                    .min()?;
                Timestamp::from_second(next.timestamp()).ok()
            }
        }
    }

    pub fn time_until_next(&self, now: Timestamp) -> Duration {
        self.next_after(now).map_or(Duration::MAX, |next| {
            next.duration_since(now).unsigned_abs()
        })
    }

    /// The longest wait between two runs, which is what a staleness alert must allow.
    pub fn longest_gap(&self, now: Timestamp) -> Duration {
        self.gaps(now).max().unwrap_or_default()
    }

    /// The shortest wait between two runs, which is what "a pass" means in the budget.
    pub fn shortest_gap(&self, now: Timestamp) -> Duration {
        self.gaps(now).min().unwrap_or_default()
    }

    fn gaps(&self, now: Timestamp) -> impl Iterator<Item = Duration> {
        let runs = std::iter::successors(self.next_after(now), |run| self.next_after(*run))
            .take(RUNS_SAMPLED);
        let mut runs = runs.peekable();
        std::iter::from_fn(move || {
            let run = runs.next()?;
            Some(runs.peek()?.duration_since(run).unsigned_abs())
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A Thursday.
    fn start() -> Timestamp {
        "2026-01-01T00:00:30Z".parse().unwrap()
    }

    fn runs(text: &str) -> Vec<String> {
        let schedule: Schedule = text.parse().unwrap();
        let runs = std::iter::successors(schedule.next_after(start()), |run| {
            schedule.next_after(*run)
        });
        runs.take(3)
            .map(|run| run.strftime("%a %d %H:%M").to_string())
            .collect()
    }

    #[test]
    fn schedules_mean_what_they_do_in_a_cronjob() {
        for (text, expected) in [
            (
                "*/5 * * * *",
                ["Thu 01 00:05", "Thu 01 00:10", "Thu 01 00:15"],
            ),
            (
                "0 2 * * 0",
                ["Sun 04 02:00", "Sun 11 02:00", "Sun 18 02:00"],
            ),
            (
                "0 2 * * 7",
                ["Sun 04 02:00", "Sun 11 02:00", "Sun 18 02:00"],
            ),
            (
                "0 2 * * 1-5",
                ["Thu 01 02:00", "Fri 02 02:00", "Mon 05 02:00"],
            ),
            (
                "0 2 * * 1/2",
                ["Fri 02 02:00", "Mon 05 02:00", "Wed 07 02:00"],
            ),
            (
                "0 2 ? JAN mon-TUE",
                ["Mon 05 02:00", "Tue 06 02:00", "Mon 12 02:00"],
            ),
            (
                "0 2 13 * FRI",
                ["Fri 02 02:00", "Fri 09 02:00", "Tue 13 02:00"],
            ),
            (
                "*/90 * * * *",
                ["Thu 01 01:00", "Thu 01 02:00", "Thu 01 03:00"],
            ),
            (
                "@midnight",
                ["Fri 02 00:00", "Sat 03 00:00", "Sun 04 00:00"],
            ),
            (
                "@every 90m",
                ["Thu 01 01:30", "Thu 01 03:00", "Thu 01 04:30"],
            ),
        ] {
            assert_eq!(runs(text), expected, "{text}");
        }
    }

    #[test]
    fn bad_schedules_are_refused() {
        for text in [
            "",
            "* * * *",
            "0 * * * * *",
            "60 * * * *",
            "*/0 * * * *",
            "5-1 * * * *",
            "0 0 30 2 *",
            "@every 0s",
            "@often",
        ] {
            assert!(text.parse::<Schedule>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_longest_gap_spans_a_weekend() {
        let gap = |text: &str| {
            text.parse::<Schedule>()
                .unwrap()
                .longest_gap(start())
                .as_secs()
        };
        assert_eq!(gap("*/5 * * * *"), 300);
        assert_eq!(gap("0 2 * * 1-5"), 3 * 86_400);
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]
        #[test]
        fn an_accepted_schedule_runs_in_the_future(text in "(([*?]|[0-9]{1,2}(-[0-9])?|mon)(/[0-9]{1,2})?(,[0-9])? ){5}") {
            if let Ok(schedule) = text.parse::<Schedule>() {
                prop_assert!(schedule.next_after(start()).unwrap() > start());
            }
        }
    }
}
