//! The real pass, run over a cluster and a cloud in memory, with an oracle that knows the truth.

mod chaos;
mod controllers;
mod fleet;
mod harms;
mod health_check;
mod oracle;
mod person;
mod requests;
mod scenarios;
mod servers;
mod siege;
mod stage;
mod story;
mod truth;
mod world;
