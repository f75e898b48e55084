//! The first screen: the counts, the cards, and the worst faults.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::scene::{Scene, title};
use super::verdict::Verdict;

/// So that three cards fit on a phone's screen.
pub const CARD_LINES: usize = 3;

pub struct Tile {
    label: &'static str,
    figure: String,
    out_of: Option<usize>,
    tone: &'static str,
}

impl Tile {
    pub fn new(label: &'static str, number: usize, tone: &'static str) -> Self {
        Self {
            label,
            figure: number.to_string(),
            out_of: None,
            tone: if number == 0 { "zero" } else { tone },
        }
    }

    /// `tone` is for a part that is less than the whole.
    pub fn share(label: &'static str, part: usize, whole: usize, tone: &'static str) -> Self {
        Self {
            out_of: Some(whole),
            tone: if part < whole { tone } else { "plain" },
            ..Self::new(label, part, tone)
        }
    }

    pub fn unknown(label: &'static str) -> Self {
        Self {
            figure: "?".to_owned(),
            ..Self::new(label, 0, "zero")
        }
    }
}

pub fn tiles(tiles: &[Tile]) -> Markup {
    html! {
        dl.tiles {
            @for tile in tiles {
                div class=(tile.tone) {
                    dt { (tile.label) }
                    dd { (tile.figure) @if let Some(whole) = tile.out_of { small { "/" (whole) } } }
                }
            }
        }
    }
}

/// A card's line is cut to fit, so each leads to the whole story.
pub struct Line {
    pub tone: &'static str,
    pub title: String,
    pub aside: String,
    pub detail: String,
    pub anchor: String,
}

pub fn card(title: &str, lines: &[Line], if_empty: &str) -> Markup {
    html! {
        section.card {
            h2 {
                (title)
                @if lines.len() > CARD_LINES { " " small { (CARD_LINES) " of " (lines.len()) } }
            }
            @if lines.is_empty() { p.note { (if_empty) } } @else {
                ul {
                    @for line in lines.iter().take(CARD_LINES) {
                        li class=(line.tone) {
                            a href={ "#" (line.anchor) } { (line.title) }
                            " " span.aside { (line.aside) }
                            p { (line.detail) }
                        }
                    }
                }
            }
        }
    }
}

/// Of those that are equally severe, the one with the most hosts comes first.
pub fn worst(scenes: &[Scene<'_>]) -> Vec<Line> {
    let mut faults: Vec<_> = scenes
        .iter()
        .flat_map(|scene| scene.faults.iter().map(move |fault| (scene, fault)))
        .filter(|(_, fault)| fault.first.is_open() && !fault.follows)
        .collect();
    faults.sort_by_key(|(_, fault)| {
        Reverse((
            fault.first.severity,
            fault.members.len() + fault.first.followers,
            fault.first.workloads_down(),
        ))
    });
    let lines = faults.into_iter().map(|(scene, fault)| {
        let (first, title) = (fault.first, title(fault));
        let cluster = scene.label().filter(|name| !title.starts_with(name));
        let places: Vec<&str> = cluster.into_iter().chain(scene.place_of(fault)).collect();
        Line {
            tone: Verdict::of_severity(first.severity).tone(),
            title: if places.is_empty() {
                title
            } else {
                format!("{title} in {}", places.join(", "))
            },
            aside: scene.age(first.since),
            detail: match fault.impact_note().filter(|_| first.workloads_down() > 0) {
                Some(harm) => format!("{harm} {}", first.summary),
                None => format!("{}: {}", first.check, first.summary),
            },
            anchor: scene.anchor_of_fault(fault),
        }
    });
    lines.collect()
}
