//! How one health check's Machines stand.

#[derive(Clone)]
pub struct Tally {
    pub selected: usize,
    pub unhealthy: usize,
    /// Of the unhealthy, those that may stop counting at any moment, since they are leaving or joining.
    pub passing: usize,
    /// Of the other unhealthy ones, those that a person has asked about.
    pub asked: usize,
    /// The unhealthy hosts that it would remediate, and that have something to lose. Indexes into the cluster's hosts.
    pub victims: Vec<usize>,
}
