//! The `doctor` subcommand.

use std::process::ExitCode;

use super::arguments::{Doctor as Arguments, HistoryFormat};
use super::session::{connect, print, reading_policy};
use crate::clouds::Access;
use crate::doctor::Doctor;
use crate::engine::{Auditor, Collector};
use crate::model::Failure;
use crate::progress;
use crate::report::{self, Terminal};
use crate::stop::Stop;

pub async fn run(arguments: &Arguments) -> Result<ExitCode, Failure> {
    let input = &arguments.input;
    if !input.from.is_empty() || input.inventory.is_some() {
        return Err(Failure::Input(
            "doctor tries a live cluster and its cloud, so it takes neither --from nor --inventory"
                .to_owned(),
        ));
    }
    let (policy, stop) = (reading_policy(input, None)?, Stop::on_signal()?);
    let doctor = Doctor::new(connect(&input.connection).await?, |api, clouds| {
        let open = move |access: &Access| clouds.open(access);
        Auditor {
            collector: Collector::new(api, policy, Box::new(open), None),
            holder: String::new(),
            stop,
        }
    });
    let following = progress::follow();
    let checkup = doctor.examine().await?;
    drop(following);
    print(&match arguments.output {
        HistoryFormat::Json => report::ascii_only(&report::checkup::json(&checkup)) + "\n",
        HistoryFormat::Table => report::checkup::render(&checkup, Terminal::of_stdout()),
    })?;
    Ok(ExitCode::from(u8::from(!checkup.has_passed())))
}
