//! Hand-made worlds, each with its right outcome.

mod guards;
mod incidents;
mod last_look;
mod limits;
mod weather;
