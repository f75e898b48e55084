//! Hand-made worlds, each with its right outcome.

mod guards;
mod incidents;
mod last_look;
mod limits;
mod out_of_service;
mod waivers;
mod weather;
