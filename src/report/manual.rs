//! The pages of checks, fixes and guards, from their own text. docs/checks.md is all of them.

use crate::decide::{CHECKS, Definition, describe_fix, describe_guard};
use crate::model::time::human;
use crate::model::{Action, Guard};

/// The page with this name, in Markdown.
pub fn page(name: &str) -> Option<String> {
    let check = name.split('/').next().unwrap_or(name).parse().ok();
    let check = CHECKS.iter().find(|it| Some(it.check) == check).map(check_page);
    let guard = || name.parse().ok().map(|guard| format!("### {guard}\n\nA guard. {}\n", describe_guard(guard)));
    check.or_else(|| name.parse().ok().map(fix_page)).or_else(guard)
}

fn quoted<T: std::fmt::Display>(items: &[T]) -> String {
    items.iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(", ")
}

fn check_page(definition: &Definition) -> String {
    let mut page = format!("### {}\n\n{}\n\n| Cause | Meaning |\n|---|---|\n", definition.check, definition.when);
    for (cause, meaning) in definition.causes {
        page += &format!("| `{cause}` | {meaning} |\n");
    }
    if !definition.ages.is_empty() {
        let ages: Vec<String> =
            definition.ages.iter().map(|age| format!("`{age}` {}", human(age.default_value()))).collect();
        page += &format!("\nAges: {}.\n", ages.join(", "));
    }
    if !definition.fixes.is_empty() {
        page += &format!("\nFixes: {}.\n", quoted(definition.fixes));
    }
    page
}

fn fix_page(action: Action) -> String {
    let (does, guards) = describe_fix(action);
    let switch = if action.is_opt_in() {
        format!("Only `--fix={action}` switches it on")
    } else {
        "A bare `--fix` switches it on".to_owned()
    };
    let needs: String =
        guards.iter().map(|guard: &Guard| format!("- `{guard}`: {}\n", describe_guard(*guard))).collect();
    format!("### {action}\n\n{does}\n\n{switch}. Beyond the common guards it needs:\n\n{needs}")
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::model::Check;

    const INTRODUCTION: &str = "# Checks, fixes and guards

<!-- Generated from the source: UPDATE_GOLDEN=1 cargo test rewrites it. -->

`machine-auditor explain NAME` prints any part of this page. [Safety](safety.md) says how fixes are confirmed, limited and stopped.

## Checks

A deleting Machine can match only `stuck-deleting`. Any other gets at most one of the next six findings, the first that
applies, and may get `state-stale` too. A finding's cause is the first in its table that applies. Severity is `warning`
unless the check says otherwise. Each age is a key under `ages` in the [config file](configuration.md).

`since` is the object's own timestamp where it has one, else the ledger's first sighting. With neither it is null, and the
age counts as met.
";

    #[test]
    fn the_reference_page_is_fresh() {
        let checks: Vec<String> = CHECKS.iter().map(check_page).collect();
        let fixes: Vec<String> = Action::VARIANTS.iter().copied().map(fix_page).collect();
        let is_common = |guard: &&Guard| !Action::VARIANTS.iter().any(|action| describe_fix(*action).1.contains(guard));
        let common: String =
            Guard::VARIANTS.iter().filter(is_common).map(|it| format!("- `{it}`: {}\n", describe_guard(*it))).collect();
        let page = format!(
            "{INTRODUCTION}\n{}\n## Fixes\n\n{}\n## Common guards\n\n{common}",
            checks.join("\n"),
            fixes.join("\n")
        );
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/checks.md");
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            std::fs::write(path, &page).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == page,
            "docs/checks.md is stale: run UPDATE_GOLDEN=1 cargo test"
        );
    }

    #[test]
    fn every_check_has_a_page() {
        assert!(Check::VARIANTS.iter().all(|check| page(&check.to_string()).is_some()));
    }
}
