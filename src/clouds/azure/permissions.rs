//! What the caller's roles allow, as Azure states it. Deny assignments are not part of that.

use serde::Deserialize;

/// One role's share.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Permission {
    actions: Vec<String>,
    not_actions: Vec<String>,
}

impl Permission {
    pub fn key(&self) -> String {
        format!("{:?} {:?}", self.actions, self.not_actions)
    }

    pub fn allows(&self, action: &str) -> bool {
        let is_in = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, action));
        is_in(&self.actions) && !is_in(&self.not_actions)
    }
}

/// `*` stands for any text, and case does not matter.
fn matches(pattern: &str, action: &str) -> bool {
    let (pattern, action) = (pattern.to_ascii_lowercase(), action.to_ascii_lowercase());
    let Some((head, tail)) = pattern.split_once('*') else {
        return pattern == action;
    };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    let inner = action
        .strip_prefix(head)
        .and_then(|rest| rest.strip_suffix(end));
    inner
        .and_then(|inner| {
            let mut parts = middle.split('*');
            parts.try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_and_exceptions_are_read_as_azure_reads_them() {
        let allows = |action: &str, not_action: &str| {
            let role = Permission {
                actions: vec![action.to_owned()],
                not_actions: vec![not_action.to_owned()],
            };
            role.allows("Microsoft.Compute/virtualMachines/delete")
        };
        assert!(allows("*", "Microsoft.Authorization/*/Delete"));
        assert!(allows("microsoft.compute/virtualmachines/DELETE", ""));
        assert!(allows("Microsoft.*/virtualMachines/*", ""));
        assert!(!allows("*/read", ""));
        assert!(!allows("Microsoft.*/disks/*", ""));
        assert!(!allows("Microsoft.Compute/virtualMachines", ""));
        assert!(!allows("*", "*/delete"));
    }
}
