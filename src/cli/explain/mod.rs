//! `explain`: a word of the manual, or an object.

mod answer;
mod live;
mod saved;

use super::arguments::Input;
use crate::model::Failure;
use crate::progress;
use crate::report::{glossary, manual};

pub async fn explain(name: &str, input: &Input) -> Result<String, Failure> {
    let page = glossary::page(name);
    if let Some(entry) = manual::page(name) {
        return Ok(entry + &page.map(|page| format!("\n{page}")).unwrap_or_default());
    }
    // A host could well be called `bootstrap` or `disk`, and then it is the host that is meant.
    let could_be_a_host = name.chars().all(|letter| letter.is_ascii_lowercase());
    match page {
        Some(page) if could_be_a_host => Ok(explain_object(name, input).await.unwrap_or(page)),
        Some(page) => Ok(page),
        None => explain_object(name, input).await,
    }
}

async fn explain_object(name: &str, input: &Input) -> Result<String, Failure> {
    let _following = progress::follow();
    match input.from.is_empty() {
        true => live::explain(name, input).await,
        false => saved::explain(name, input),
    }
}
