//! The command line: flags, the config file, and what each subcommand does.

mod arguments;
mod commands;
mod config;
mod contexts;
mod doctor;
mod explain;
mod files;
mod fix;
mod history;
mod log;
mod room;
mod session;
mod view;

pub use arguments::{Cli, LogFormat};
pub use commands::run;
pub use log::start_log;
