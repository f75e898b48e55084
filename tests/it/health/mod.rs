//! Health is earned: the checks on owners and controllers, and the one value that every form of a report shows.

mod controllers;
mod earned;
pub mod estate;
mod live;
mod owners;
