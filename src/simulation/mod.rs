//! The real pass, run over a cluster and a cloud in memory, with an oracle that knows the truth.

mod chaos;
mod controllers;
mod guards;
mod incidents;
mod last_look;
mod limits;
mod oracle;
mod servers;
mod stage;
mod story;
mod world;
