//! What Cluster API's providers share: the row that describes one, and the search for its credentials.

pub mod finder;
pub mod row;
