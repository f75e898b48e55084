//! The part of an error that is worth quoting: its end, where the cloud's own words are.

use super::text;
use super::vocabulary::Reason;

const LONGEST_QUOTE: usize = 300;
/// No real error is wrapped so often, and each layer costs a search of all that follows.
const MOST_LAYERS: usize = 20;
/// How a controller begins each layer that it wraps around an error.
const WRAPPERS: [&str; 9] = [
    "failed to ",
    "failure ",
    "error ",
    "unable to ",
    "could not ",
    "cannot ",
    "reconciler failed",
    "requeue",
    "reconcile error",
];
/// What follows these differs from one try to the next, and helps only the cloud's own support.
const TRAILERS: [&str; 8] = [
    "status code: ",
    "request id:",
    "(request-id:",
    "requestid=",
    "encoded authorization failure message",
    "trace id:",
    "correlation id:",
    "additional details - ",
];

/// Where an SDK's account of the request ends, and the cloud's answer begins.
const ANSWERS: [&str; 3] = ["Code=\"", "api error ", "googleapi: "];

pub fn end_of_error(error: &str) -> String {
    let error = on_one_line(error);
    let reason = reason_of(&error);
    // A part may stand for the whole only if it still shows the reason.
    let says_enough = |part: &&str| part.contains(' ') && reason_of(part) == reason;
    let answer = message_in_json(&error)
        .filter(says_enough)
        .or(last_answer(&error).filter(says_enough));
    let words = without_trailer(answer.unwrap_or_else(|| without_wrappers(&error)));
    let spare = words.chars().count().saturating_sub(LONGEST_QUOTE);
    match Reason::find_in(words) {
        _ if spare == 0 => words.to_owned(),
        Some((_, at)) => text::cut(from_clause_at(words, at), LONGEST_QUOTE),
        None if answer.is_some() => text::cut(words, LONGEST_QUOTE),
        None => format!("…{}", words.chars().skip(spare).collect::<String>()),
    }
}

fn reason_of(words: &str) -> Option<Reason> {
    Reason::find_in(words).map(|(reason, _)| reason)
}

/// Without the rules, bullets and indents that some errors are laid out with.
fn on_one_line(error: &str) -> String {
    let is_layout = |word: &&str| *word == "*" || word.starts_with("----");
    error
        .split_whitespace()
        .filter(|word| !is_layout(word))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Many errors end with the body of the cloud's reply.
fn message_in_json(error: &str) -> Option<&str> {
    let (_, rest) = error.rsplit_once("\"message\":")?;
    let rest = rest.trim_start().strip_prefix('"')?;
    let is_closing = |at: &usize| {
        rest.get(..*at)
            .is_some_and(|before| !before.ends_with('\\'))
    };
    let end = rest.match_indices('"').map(|(at, _)| at).find(is_closing)?;
    rest.get(..end)
}

fn last_answer(error: &str) -> Option<&str> {
    let start = ANSWERS
        .iter()
        .filter_map(|opening| error.rfind(opening))
        .max()?;
    error.get(start..)
}

fn without_wrappers(mut words: &str) -> &str {
    for _ in 0..MOST_LAYERS {
        let Some((layer, rest)) = words.split_once(": ") else {
            break;
        };
        let lower = layer.to_ascii_lowercase();
        let is_wrapper = |text: &str| WRAPPERS.iter().any(|start| text.starts_with(start));
        // Many errors begin with the object's own name.
        let is_name =
            !layer.contains(' ') && lower == layer && is_wrapper(&rest.to_ascii_lowercase());
        let tells_the_reason = Reason::find_in(layer).is_some() && Reason::find_in(rest).is_none();
        // A layer that quotes a name may be the only one that does.
        if !(is_wrapper(&lower) || is_name) || tells_the_reason || !rest.trim().contains(' ') {
            break;
        }
        words = rest.trim_start();
    }
    words
}

fn without_trailer(words: &str) -> &str {
    let lower = words.to_ascii_lowercase();
    let earliest = Reason::find_in(words).map_or(1, |(_, at)| at + 1);
    let starts = TRAILERS
        .iter()
        .flat_map(|trailer| lower.match_indices(trailer));
    let end = starts
        .map(|(start, _)| start)
        .filter(|start| *start >= earliest)
        .min();
    let kept = end.and_then(|end| words.get(..end)).unwrap_or(words);
    kept.trim_end_matches([' ', ',', ';'])
}

/// From the start of the clause that holds this byte, unless that is so far back as to push it out of a quote.
fn from_clause_at(words: &str, at: usize) -> &str {
    let before = words.get(..at).unwrap_or_default();
    let after_last = |mark: &str| before.rfind(mark).map(|start| start + mark.len());
    let clause = after_last(": ").max(after_last(". ")).unwrap_or_default();
    let start = if at - clause <= LONGEST_QUOTE / 2 {
        clause
    } else {
        after_last(" ").unwrap_or(at)
    };
    words.get(start..).unwrap_or(words)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_error_with_endless_wrapping_keeps_its_end() {
        let error = format!("{}it went wrong here", "failed to reconcile: ".repeat(1500));
        let quote = end_of_error(&error);
        assert!(quote.ends_with(": it went wrong here"), "{quote}");
        assert!(quote.chars().count() <= LONGEST_QUOTE + 1);
    }

    #[test]
    fn the_clouds_words_are_kept_and_the_wrapping_is_not() {
        let cases = [
            (
                "w-1: reconciler failed to Create machine: failed to launch instance: error launching instance: VcpuLimitExceeded: You have requested more. status code: 400, request id: 5f1c",
                "VcpuLimitExceeded: You have requested more.",
            ),
            (
                "failed to create vm: compute.VirtualMachinesClient#CreateOrUpdate: Failure sending request: StatusCode=0 -- Original Error: Code=\"SkuNotAvailable\" Message=\"Not in this zone.\"",
                "Code=\"SkuNotAvailable\" Message=\"Not in this zone.\"",
            ),
            (
                "error creating server: Request forbidden: [POST https://nova.example.com/servers], error message: {\"forbidden\": {\"code\": 403, \"message\": \"Quota exceeded for cores: Requested 8\"}}",
                "Quota exceeded for cores: Requested 8",
            ),
            (
                "GET https://cloud.example.com/a\n--------\nERROR CODE: Odd\n--------\n{\n  \"message\": \"It went \\\"wrong\\\" here.\"\n}\n--------\n",
                "It went \\\"wrong\\\" here.",
            ),
            (
                "* Node.Ready: Kubelet stopped posting node status.",
                "Node.Ready: Kubelet stopped posting node status.",
            ),
        ];
        for (error, quote) in cases {
            assert_eq!(end_of_error(error), quote);
        }
    }

    #[test]
    fn a_long_error_keeps_its_end_or_else_the_part_that_shows_its_reason() {
        let filler = "é and so on ".repeat(80);
        assert!(end_of_error(&format!("{filler}the end")).ends_with("so on the end"));
        let quote = end_of_error(&format!("{filler}: No valid host was found {filler}"));
        assert!(quote.starts_with("No valid host was found é"), "{quote}");
    }

    fn piece() -> impl Strategy<Value = &'static str> {
        let pieces = [
            "é",
            "İ",
            ": ",
            ". ",
            " ",
            "\"message\":",
            "\"",
            "\\",
            "Code=\"",
            "failed to ",
            "quota exceeded",
            "status code: ",
            "some more words ",
        ];
        prop::sample::select(pieces.to_vec())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 200, ..ProptestConfig::default() })]

        #[test]
        fn any_error_fits_in_a_row(pieces in prop::collection::vec(piece(), 0..150)) {
            prop_assert!(end_of_error(&pieces.concat()).chars().count() <= LONGEST_QUOTE + 1);
        }
    }
}
