//! Hand-made worlds, each with its right outcome.

mod audits;
mod guards;
mod health_checks;
mod incidents;
mod joining;
mod last_look;
mod limits;
mod lookalikes;
mod metal;
mod objections;
mod one_fault;
mod out_of_service;
mod pacing;
mod pools;
mod waivers;
mod weather;
