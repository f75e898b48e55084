//! The real pass, run over a cluster and a cloud in memory, with an oracle that knows the truth.

mod advice;
mod batches;
mod chaos;
mod controllers;
mod fleet;
mod harms;
mod healable;
mod health_check;
mod machine_set;
mod metal;
mod oracle;
mod person;
mod properties;
mod requests;
mod scenarios;
mod servers;
mod siege;
mod stage;
mod story;
mod survivors;
mod truth;
mod world;
