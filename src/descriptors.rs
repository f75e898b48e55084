//! How much can be done at once within the process's limit on open files.

/// For the audited cluster's own connections, the daemon's clients, and files.
const RESERVED: u64 = 64;

/// How many tasks fit, if each may hold this many descriptors.
pub fn room_for(descriptors_each: u64) -> usize {
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let limit: Option<u64> = None;
    let tasks = limit.unwrap_or(u64::MAX).saturating_sub(RESERVED) / descriptors_each;
    usize::try_from(tasks).unwrap_or(usize::MAX).max(1)
}
