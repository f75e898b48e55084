//! A management cluster in memory: Cluster API's objects as JSON, models of its controllers, and a hostile tenant.

mod by_hand;
mod chaos;
mod controllers;
mod harms;
mod health_checks;
mod scenarios;
mod servers;
mod story;
mod world;
