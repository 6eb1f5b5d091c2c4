//! `guildhall status`.

use clap::Args;
use guildhall_proto::gateway::GetStatusRequest;
use serde_json::json;

use super::admin;
use crate::{Cli, Exit, Outcome};

#[derive(Args)]
pub struct Arguments {}

pub async fn run(_arguments: &Arguments, cli: &Cli) -> Outcome {
    let status = admin(cli)?.get_status(GetStatusRequest {}).await?.into_inner();
    cli.show(&json!({ "configVersion": status.config_version }), || {
        format!("Config version {}", status.config_version)
    });
    Ok(Exit::Fine)
}
