//! A check's causes are one ordered table, which the check runs and the manual prints.

use crate::decide::join::{Cluster, Host};
use crate::model::Cause;

/// A cause, its meaning, and its test.
pub struct Row<Test>(pub Cause, pub &'static str, pub Test);

pub type HostTest<Found = bool> = for<'a> fn(&'a Cluster<'a>, &'a Host<'a>) -> Found;

pub const VM_GONE: Row<HostTest> = Row(
    Cause::INSTANCE_GONE,
    "Its VM no longer exists.",
    |_, host| host.vm_is_absent(),
);
pub const NOT_READ_MEANING: &str = "The cloud was not read, or could not tell.";
pub const NOT_READ: Row<HostTest> = Row(Cause::UNVERIFIED, NOT_READ_MEANING, |_, _| true);

pub fn meanings<Test>(rows: &[Row<Test>]) -> Vec<(Cause, &'static str)> {
    rows.iter()
        .map(|Row(cause, meaning, _)| (*cause, *meaning))
        .collect()
}

/// The first cause whose test finds something, with what that found.
pub fn first_found<Test, Found>(
    rows: &[Row<Test>],
    run: impl Fn(&Test) -> Option<Found>,
) -> Option<(Cause, Found)> {
    rows.iter()
        .find_map(|Row(cause, _, test)| Some((*cause, run(test)?)))
}

pub fn first_cause<Test>(rows: &[Row<Test>], passes: impl Fn(&Test) -> bool) -> Option<Cause> {
    first_found(rows, |test| passes(test).then_some(())).map(|(cause, ())| cause)
}
