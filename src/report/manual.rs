//! The pages of checks, fixes and guards, from their own text. docs/checks.md is all of them.

use crate::apis::openshift;
use crate::decide::REPLACEMENTS;
use crate::decide::{
    CHECKS, CLUSTER_API_FIXES, CheckDefinition, METAL_FIXES, RELEASE_ON_METAL3, Read,
    fix_definition, guard_definition,
};
use crate::model::time::human;
use crate::model::{Action, Guard};

/// The page with this name, in Markdown.
pub fn page(name: &str) -> Option<String> {
    let check = name.split('/').next().unwrap_or(name).parse().ok();
    let check = CHECKS
        .iter()
        .find(|definition| Some(definition.check) == check)
        .map(check_page);
    let guard = || name.parse().ok().map(guard_page);
    check
        .or_else(|| name.parse().ok().map(fix_page_with_guards))
        .or_else(guard)
}

fn quoted<T: std::fmt::Display>(items: &[T]) -> String {
    items
        .iter()
        .map(|item| format!("`{item}`"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn check_page(definition: &CheckDefinition) -> String {
    let mut page = format!(
        "### {}\n\n{}\n\n| Cause | Meaning |\n|---|---|\n",
        definition.check, definition.when
    );
    for (cause, meaning) in (definition.causes)() {
        page += &format!("| `{cause}` | {meaning} |\n");
    }
    if !definition.ages.is_empty() {
        let ages: Vec<String> = definition
            .ages
            .iter()
            .map(|age| match age.note {
                "" => format!("`{age}` {}", human(age.default)),
                note => format!("`{age}` {}, {note}", human(age.default)),
            })
            .collect();
        page += &format!("\nAges: {}.\n", ages.join("; "));
    }
    page += &reads(
        "\nBeyond the lists, it reads",
        definition.reads.iter().copied(),
    );
    if !definition.fixes.is_empty() {
        page += &format!("\nFixes: {}.\n", quoted(definition.fixes));
    }
    page
}

fn reads(opening: &str, reads: impl Iterator<Item = Read>) -> String {
    match reads.map(Read::describe).collect::<Vec<_>>().join("; ") {
        none if none.is_empty() => none,
        things => format!("{opening}: {things}.\n"),
    }
}

fn fix_page(action: Action) -> String {
    let fix = fix_definition(action);
    let touched = openshift::touched_by(action)
        .map(|what| format!(" On the Machine it changes {what}."))
        .unwrap_or_default();
    let switch = if action.is_opt_in() {
        format!("Only `--fix={action}` switches it on")
    } else {
        "A bare `--fix` switches it on".to_owned()
    };
    let guards = quoted(&fix.guards().collect::<Vec<_>>());
    let reread = reads(
        "\nBefore each write it reads again",
        fix.reads().into_iter().filter(|read| *read != Read::Lists),
    );
    let other_forms = METAL_FIXES
        .iter()
        .chain([&RELEASE_ON_METAL3])
        .chain(&CLUSTER_API_FIXES)
        .chain(&REPLACEMENTS)
        .filter(|fix| fix.action == action);
    let other_forms: String = other_forms
        .map(|fix| {
            format!(
                "\n{} Its guards there are {}.\n",
                fix.does,
                quoted(&fix.guards().collect::<Vec<_>>())
            )
        })
        .collect();
    format!(
        "### {action}\n\n{}{touched}\n\n{switch}. Its guards are {guards}.\n{reread}{other_forms}",
        fix.does
    )
}

fn fix_page_with_guards(action: Action) -> String {
    let line = |guard: Guard| format!("- `{guard}`: {}\n", guard_definition(guard).passes_when);
    fix_page(action)
        + "\n"
        + &fix_definition(action)
            .guards()
            .map(line)
            .collect::<String>()
}

fn guard_page(guard: Guard) -> String {
    let definition = guard_definition(guard);
    let mut page = format!(
        "### {guard}\n\n{}\n{}",
        definition.passes_when,
        reads("\nIt reads", definition.reads.iter().copied())
    );
    page += "\n| Objection | Kind | Remedy |\n|---|---|---|\n";
    for rule in definition.rules {
        let waivable = if rule.waivable { ", waivable" } else { "" };
        page += &format!(
            "| `{}` | {}{waivable} | {} |\n",
            rule.name, rule.nature, rule.remedy
        );
    }
    page
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::model::Reason;

    const INTRODUCTION: &str = "# Checks, fixes and guards

<!-- Generated from the source: UPDATE_GOLDEN=1 cargo test rewrites it. -->

`machine-auditor explain NAME` prints any part of this page. [Safety](safety.md) says how fixes are confirmed, limited and stopped.

## Checks

A deleting Machine can match only `stuck-deleting`. Any other gets the first that applies of the next six checks, `node-not-ready` and `machine-degraded`,
and may get `state-stale` and `csr-pending` too. A finding's cause is the first in its table that applies. Severity is `warning` unless the check says otherwise,
and a control-plane host that is down is `critical` under any check. Each age is a key under `ages` in the [config file](configuration.md).

`since` is the object's own timestamp where it has one, else the ledger's first sighting. With neither it is null, and the
age counts as met.
";

    const REASONS: &str = "## Reasons

A finding's `reason` is the kind of trouble that the cluster or the cloud states, or null. The auditor reads the conditions and the Warning Events of
the Machine, its bootstrap config, its infrastructure machine and that one's OpenStackServer or VSphereVM, and the VM's own fault. It takes an error
before a wait, one that it can classify before one that it cannot, and then the one nearest to the cloud. The summary quotes the end of that error,
and the evidence holds all of it. A reason chooses advice, groups rows, and decides whether `replace` or `nudge` can help.

| Reason | Meaning |
|---|---|
";

    const GUARDS: &str = "## Guards

Each section says when the guard passes, and lists the objections that it can raise. A *hazard* was seen and is dangerous;
an *unknown* could not be seen. Either holds the fix. *Waivable* marks a risk that a person who has checked may take by
acting by hand, and can waive on a Machine only. The auditor never waives an objection by itself.
";

    #[test]
    fn the_reference_page_is_fresh() {
        let checks: Vec<String> = CHECKS.iter().map(check_page).collect();
        let fixes: Vec<String> = Action::VARIANTS.iter().copied().map(fix_page).collect();
        let guards: Vec<String> = Guard::VARIANTS.iter().copied().map(guard_page).collect();
        let reasons = Reason::VARIANTS.iter();
        let reasons: String = reasons
            .map(|it| format!("| `{it}` | {} |\n", it.meaning()))
            .collect();
        let page = format!(
            "{INTRODUCTION}\n{}\n{REASONS}{reasons}\n## Fixes\n\n{}\n{GUARDS}\n{}",
            checks.join("\n"),
            fixes.join("\n"),
            guards.join("\n")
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
}
