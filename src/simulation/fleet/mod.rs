//! A management cluster in memory: Cluster API's objects as JSON, models of its controllers, and a hostile tenant.

mod chaos;
mod controllers;
mod harms;
mod scenarios;
mod servers;
mod story;
mod world;
